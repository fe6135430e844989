package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/cluster"
	"github.com/convaudit/convaudit/internal/convert"
)

// This file says why the API server itself fails to convert a kind's objects.

// attempts is the number of reads in a row that must fail before the webhook is blamed.
const attempts = 8

// removedVersion returns the outage of a kind whose lists have met an object at a version that the CRD lacks.
func removedVersion(reader *cluster.Reader) *checks.Outage {
	for _, version := range slices.Sorted(maps.Keys(reader.Unlisted)) {
		if removed := cluster.RemovedVersion(reader.Unlisted[version]); removed != "" {
			return &checks.Outage{RemovedVersion: removed, Version: version}
		}
	}
	return nil
}

// diagnose ends the trial, once the objects have been read.
func (t *serverTrial) diagnose(ctx context.Context, readErr error) *checks.Outage {
	if outage := removedVersion(t.Reader); outage != nil {
		return outage
	}
	if !t.passed && !t.settled && readErr == nil {
		t.tryAgain(ctx)
	}
	// With objects at several versions, no list works without the webhook.
	for _, version := range slices.Sorted(maps.Keys(t.Unlisted)) {
		if err := t.Unlisted[version]; !t.passed && !t.settled && cluster.ConnectionFault(err) != "" {
			t.fail(t.causeOf(ctx, err), v1alpha1.ObjectReference{}, version)
		}
	}
	// With no object that a read would convert, the Service itself is the evidence.
	if !t.passed && !t.settled && t.converter.Unavailable() != nil && (len(t.served) > 1 || t.tracksOtherVersions.Load()) {
		if fault := t.serviceFault(ctx); fault != "" {
			t.fail(fault, v1alpha1.ObjectReference{}, "")
		}
	}
	return t.outage
}

// tryAgain is for when the first object has failed, which may be its own fault, or
// has needed no conversion. One that the webhook refuses has a finding of its own.
func (t *serverTrial) tryAgain(ctx context.Context) {
	var objects []v1alpha1.ObjectReference
	if t.convertible.object.Name != "" {
		objects = append(objects, t.convertible.object)
	}
	if t.converter.Unavailable() != nil && len(t.served) > 1 {
		objects = append(objects, t.first...)
	}
	for attempt := 0; attempt < attempts && len(objects) > 0; attempt++ {
		// The last attempt, which the finding names, is of the likeliest to convert.
		object := objects[(attempts-1-attempt)%len(objects)]
		version, err := t.try(ctx, object)
		switch {
		case err != nil && cluster.ConversionFailure(err):
			if attempt == attempts-1 {
				t.fail(t.causeOf(ctx, err)+fmt.Sprintf(` ("kubectl get" of %s at %s shows the server's own words)`, object, version), object, version)
			}
			continue
		case attempt > 0:
			t.converter.Abandon(errors.New("some of the API server's own calls to the webhook fail"))
		// Where old objects expire, one that is gone says nothing.
		case err != nil && !apierrors.IsNotFound(err):
			t.converter.Abandon(errors.New("the API server cannot be asked to call the webhook: " + cluster.Explain(err)))
		}
		return
	}
}

// causeOf says why the server's call has failed. A Service that leads nowhere looks
// like a refused connection, or like no answer, so the Service itself comes first.
func (t *serverTrial) causeOf(ctx context.Context, err error) string {
	fault := t.serviceFault(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return cmp.Or(fault, fmt.Sprintf("it does not answer within %s", convert.ReviewTimeout))
	}
	return cmp.Or(fault, cluster.ConnectionFault(err), "it fails the server's calls, or gives answers that the server does not accept")
}

func (t *serverTrial) serviceFault(ctx context.Context) string {
	if service := t.crd.Spec.Conversion.Webhook.ClientConfig.Service; service != nil {
		return t.client.ServiceFault(ctx, service.Namespace, service.Name, convert.ServicePort(service))
	}
	return ""
}
