package scan

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/cluster"
	"github.com/convaudit/convaudit/internal/convert"
)

// dependents looks, in the kinds that a proposal leaves alone, for objects whose
// owner references name a version that it stops serving. It returns the kinds
// that have some, and a note on each that could not be read.
func (j *job) dependents(ctx context.Context) (results []audit.Result, notes []string) {
	withdrawn := j.withdrawnVersions(ctx)
	if len(withdrawn) == 0 || !slices.Contains(j.checks, checks.Storage) {
		return nil, nil
	}
	others := slices.DeleteFunc(slices.Clone(j.around.kinds), func(kind Kind) bool { return j.around.proposed[kind.CRDName()] != nil })
	search := &job{Scanner: j.Scanner, req: Request{Ignore: j.req.Ignore}, scope: j.scope, parallel: j.parallel, checks: []*checks.Check{checks.Owners}}
	search.around = &surroundings{client: j.client, proposed: withdrawn}
	search.around.kinds = slices.DeleteFunc(slices.Clone(j.around.kinds), func(kind Kind) bool { return withdrawn[kind.CRDName()] == nil })
	all := search.each(ctx, others, func(kind Kind) audit.Result {
		return search.audit(ctx, kind, func(_ context.Context, crd *apiextensionsv1.CustomResourceDefinition, in *audit.Input) ([]v1alpha1.Skip, error) {
			// Metadata needs no webhook.
			converter, err := convert.New(crd, nil)
			if err == nil {
				in.Kind = checks.NewKind(converter, false)
			}
			return nil, err
		})
	})
	var unread []string
	for i, result := range all {
		if len(result.Findings) > 0 || result.Ignored > 0 {
			result.Target.Coverage = nil
			results = append(results, result)
		} else if slices.ContainsFunc(result.Target.Skipped, func(skip v1alpha1.Skip) bool { return skip.Reason != v1alpha1.SkipEmptyScope }) {
			unread = append(unread, others[i].CRDName())
		}
	}
	if len(unread) > 0 {
		notes = append(notes, fmt.Sprintf("The release stops serving a version. Whether an owner reference names it is unknown for %d other kinds that could not be read, such as %s.", len(unread), unread[0]))
	}
	return results, notes
}

// withdrawnVersions returns the proposed CRDs that stop serving a version, by name.
func (j *job) withdrawnVersions(ctx context.Context) map[string]*apiextensionsv1.CustomResourceDefinition {
	withdrawn := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for name, proposed := range j.around.proposed {
		// The kind's own audit has a gap if its CRD cannot be read.
		if live, err := j.client.CRD(ctx, name); err == nil && !sets.New(cluster.ServedVersions(proposed)...).HasAll(cluster.ServedVersions(live)...) {
			withdrawn[name] = proposed
		}
	}
	return withdrawn
}
