package controllers

import (
	"math/rand/v2"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convaudit/convaudit/api/v1alpha1"
)

// defaultInterval repeats the CRD's default of spec.interval.
const defaultInterval = time.Hour

// trigger is the cause of an audit, for the log.
type trigger string

const (
	notDue            trigger = ""
	triggerSpec       trigger = "spec changed"
	triggerRequest    trigger = "requested"
	triggerCRD        trigger = "CRD changed"
	triggerInterval   trigger = "interval"
	triggerIncomplete trigger = "last audit incomplete"
)

// due says why the audit must run now. It goes by the status alone, so what
// happened while no operator ran is not missed.
func due(ca *v1alpha1.ConversionAudit, crds crdRevisions, now time.Time) trigger {
	status := &ca.Status
	switch request := requestedAt(ca); {
	case status.LastAuditTime == nil, status.ObservedGeneration != ca.Generation:
		return triggerSpec
	case request != "" && request != status.ObservedRequestedAt:
		return triggerRequest
	case crds.digest(ca.Spec.Targets, status.Targets) != status.ObservedCRDs:
		return triggerCRD
	case !now.Before(status.LastAuditTime.Add(interval(ca))):
		return triggerInterval
	}
	return notDue
}

// untilNextAudit returns the rest of the interval, plus up to a tenth of it so
// that audits which were created together drift apart.
func untilNextAudit(ca *v1alpha1.ConversionAudit, now time.Time) time.Duration {
	rest := ca.Status.LastAuditTime.Add(interval(ca)).Sub(now)
	return max(rest, time.Millisecond) + rand.N(interval(ca)/10)
}

func interval(ca *v1alpha1.ConversionAudit) time.Duration {
	if ca.Spec.Interval == nil {
		return defaultInterval
	}
	return max(ca.Spec.Interval.Duration, time.Second)
}

func requestedAt(ca client.Object) string {
	return truncate(ca.GetAnnotations()[v1alpha1.RequestedAtAnnotation], maxNameBytes)
}
