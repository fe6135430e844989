package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/convaudit/convaudit/internal/scan"
)

const (
	// progressDelay keeps the bar from flashing up for quick work.
	progressDelay = 500 * time.Millisecond
	// progressInterval is the time between two drawings.
	progressInterval = 100 * time.Millisecond
)

// progressBar draws a scan's progress on a terminal. A terminal that cannot
// be written to is no reason to fail an audit, so it drops such errors.
type progressBar struct {
	bar      *progressbar.ProgressBar
	nextDraw time.Time
}

func newProgressBar(w io.Writer) *progressBar {
	return &progressBar{
		bar: progressbar.NewOptions(100,
			progressbar.OptionSetWriter(w),
			progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(),
		),
		nextDraw: time.Now().Add(progressDelay),
	}
}

func (b *progressBar) update(p scan.Progress) {
	now := time.Now()
	if now.Before(b.nextDraw) {
		return
	}
	b.nextDraw = now.Add(progressInterval)
	b.bar.Describe(fmt.Sprintf("%d/%d kinds, %d/%d objects", p.KindsDone, p.Kinds, p.ObjectsDone, p.Objects))
	_ = b.bar.Set(percentDone(p))
}

func (b *progressBar) clear() {
	_ = b.bar.Clear()
}

// percentDone counts each kind as one more object, since kinds not yet opened
// add no objects to the total. It stays below 100, at which the bar would stop.
func percentDone(p scan.Progress) int {
	done, total := p.ObjectsDone+int64(p.KindsDone), p.Objects+int64(p.Kinds)
	return int(min(99, 100*done/max(total, 1)))
}
