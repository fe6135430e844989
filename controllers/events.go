package controllers

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	recordutil "k8s.io/client-go/tools/record/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

const (
	// maxEvents is the number of findings that get an Event each, for those that
	// appear and again for those that clear. One more Event counts the rest.
	maxEvents = 20

	// The API server's limits on an Event.
	maxNoteBytes     = 1024
	maxInstanceBytes = 128

	eventsTimeout = 5 * time.Second
)

// changes is the difference between two audits' findings.
type changes struct {
	appeared, cleared []v1alpha1.Finding
	// moreAppeared and moreCleared count changes among the findings that the
	// earlier status had no room for, which cannot be told apart.
	moreAppeared, moreCleared int64
}

// diffFindings compares a status with all findings of the audit that follows it.
func diffFindings(previous *v1alpha1.ConversionAuditStatus, next *result) changes {
	var c changes
	before, after := keysOf(previous.Findings), keysOf(next.findings)
	for _, f := range previous.Findings {
		if !after[keyOf(f)] {
			c.cleared = append(c.cleared, f)
		}
	}

	listed := len(previous.Findings)
	capped := countFindings(previous.Summary) > int64(listed)
	for _, f := range next.findings {
		// A finding that sorts past the end of a capped list may have been there.
		if capped && (listed == 0 || audit.CompareFindings(f, previous.Findings[listed-1]) >= 0) {
			break
		}
		if !before[keyOf(f)] {
			c.appeared = append(c.appeared, f)
		}
	}

	if capped {
		rest := countFindings(&next.summary) - countFindings(previous.Summary) - int64(len(c.appeared)-len(c.cleared))
		c.moreAppeared, c.moreCleared = max(rest, 0), max(-rest, 0)
	}
	return c
}

// notice is the part of an Event that differs from one to the next.
type notice struct{ eventType, reason, note string }

func (c changes) notices() []notice {
	var notices []notice
	for _, f := range first(c.appeared, maxEvents) {
		notices = append(notices, notice{eventTypeOf(f), string(f.Reason),
			fmt.Sprintf("%s (%s, %s): %s", subject(f), f.Severity, plural(f.ObjectCount, "object"), f.Message)})
	}
	if n := c.moreAppeared + int64(max(len(c.appeared)-maxEvents, 0)); n > 0 {
		eventType := corev1.EventTypeWarning
		if c.moreAppeared == 0 {
			eventType = eventTypeOf(c.appeared[maxEvents])
		}
		notices = append(notices, notice{eventType, v1alpha1.EventReasonMoreFindings,
			plural(n, "more finding") + ` appeared. "convaudit scan" lists all of them.`})
	}

	for _, f := range first(c.cleared, maxEvents) {
		notices = append(notices, notice{corev1.EventTypeNormal, v1alpha1.EventReasonFindingCleared,
			fmt.Sprintf("%s: %s is no longer reported.", subject(f), f.Reason)})
	}
	if n := c.moreCleared + int64(max(len(c.cleared)-maxEvents, 0)); n > 0 {
		notices = append(notices, notice{corev1.EventTypeNormal, v1alpha1.EventReasonMoreFindingsCleared,
			plural(n, "more finding") + " cleared."})
	}
	return notices
}

func eventTypeOf(f v1alpha1.Finding) string {
	if f.Severity == v1alpha1.SeverityInfo {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}

// eventWriter creates Events itself. client-go's recorder takes Events with the
// same object and reason for repeats, whatever their notes, and would fold every
// FieldLost of an audit into the first.
type eventWriter struct {
	client   client.Writer
	instance string
}

// write announces the changes once. The status already has them, so an Event
// that fails is logged and not retried.
func (w *eventWriter) write(ctx context.Context, ca *v1alpha1.ConversionAudit, c changes) {
	// No later process will send these, so they outlive a shutdown by a moment.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), eventsTimeout)
	defer cancel()

	now := time.Now()
	for i, n := range c.notices() {
		event := &eventsv1.Event{
			ObjectMeta: metav1.ObjectMeta{
				Name: recordutil.GenerateEventName(ca.Name, now.UnixNano()+int64(i)),
				// This is where kubectl looks for the Events of a cluster-scoped object.
				Namespace: metav1.NamespaceDefault,
			},
			EventTime:           metav1.NewMicroTime(now),
			ReportingController: v1alpha1.GroupVersion.Group + "/operator",
			ReportingInstance:   truncate(w.instance, maxInstanceBytes),
			Action:              "Audit",
			Regarding: corev1.ObjectReference{
				APIVersion: v1alpha1.GroupVersion.String(),
				Kind:       v1alpha1.ConversionAuditKind,
				Name:       ca.Name,
				UID:        ca.UID,
			},
			Type:   n.eventType,
			Reason: n.reason,
			Note:   truncate(n.note, maxNoteBytes),
		}
		if err := w.client.Create(ctx, event); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot create an Event", "reason", n.reason)
		}
	}
}
