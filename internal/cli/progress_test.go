package cli

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/convaudit/convaudit/internal/scan"
)

func TestProgressBar(t *testing.T) {
	var screen strings.Builder
	bar := newProgressBar(&screen)
	bar.nextDraw = time.Now().Add(time.Hour)
	bar.update(scan.Progress{Kinds: 4})
	bar.clear()
	if screen.Len() > 0 {
		t.Errorf("quick work drew %q", &screen)
	}

	bar.nextDraw = time.Time{}
	bar.update(scan.Progress{KindsDone: 2, Kinds: 4, ObjectsDone: 50, Objects: 100})
	bar.clear()
	if !regexp.MustCompile(`50%.* 2/4 kinds, 50/100 objects *\r +\r$`).MatchString(screen.String()) {
		t.Errorf("want a bar at 50%% that is then erased, got %q", &screen)
	}
}
