package checks

import (
	"context"
	"fmt"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/schema"
)

// Outage is why the API server itself cannot convert a kind's objects.
type Outage struct {
	// Cause completes the sentence "the server cannot use the webhook, because ...",
	// and holds nothing that the webhook sent.
	Cause string
	// RemovedVersion is set instead if objects are stored at a version that the CRD lacks.
	RemovedVersion string
	// Object cannot be read at Version. Without one, it is the list that fails.
	// Without a version either, the webhook's Service shows the cause.
	Object  v1alpha1.ObjectReference
	Version string
}

// Availability reports the kind's Outage. It is part of every audit, even of one
// that could read no object.
var Availability = &Check{Name: Conversion.Name, Kind: reportOutage}

// WebhookPath is where the CRD names its webhook.
var WebhookPath = schema.Path{}.Field("spec").Field("conversion").Field("webhook")

func reportOutage(_ context.Context, p *Pass) error {
	outage := p.Outage
	if outage == nil {
		return nil
	}
	evidence := proof.Refusal(proof.Request{Verb: proof.Get, Version: outage.Version})
	if evidence.Object = outage.Object; outage.Object.Name == "" {
		evidence.Requests[0].Verb = proof.List
	}
	if outage.Version == "" {
		evidence = &proof.Proof{Record: proof.Record{Source: proof.Service}}
	}
	s := p.report(v1alpha1.SeverityError, v1alpha1.ReasonConversionFailed, WebhookPath, p.Served...).proving(evidence)
	if removed := outage.RemovedVersion; removed != "" {
		s.Reason, s.Path, s.Versions, s.InEtcd = v1alpha1.ReasonStaleVersion, storedVersions, []string{removed}, true
		s.saying(fmt.Sprintf("Objects are still stored at %s, which the CRD no longer has, so every list fails. It was taken out of status.storedVersions before they were rewritten.", removed),
			fmt.Sprintf("The objects are intact in etcd. Put %s back into the CRD, with its schema and a converter that knows it, and into status.storedVersions. Then audit again, which says whether they can be rewritten without loss.", removed), "")
		return nil
	}
	s.Objects = &objectset.Set{}
	for _, v := range p.Versions {
		s.Objects.Merge(p.Everyone(v).All())
	}
	s.saying(fmt.Sprintf("The API server cannot use the conversion webhook, because %s. Every read or write that needs a conversion fails, and that can keep namespaces from being deleted.", outage.Cause),
		"Bring the webhook back, or make the CRD's spec.conversion.webhook.clientConfig match it: its Service, port and caBundle. Do not switch to strategy None, which would prune what the versions do not share.", "")
	return nil
}
