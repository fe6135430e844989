package checks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/document"
)

// This file compares an object with a baseline whose version the CRD has dropped.

var errNoCommonVersion = errors.New("the CRD has dropped the snapshot's versions and nothing converts them, so some values cannot be matched up")

// stillConverts reports whether today's conversion knows a dropped version. One
// that does not may well pass its objects through, so it must be seen to arrive
// at all that the stored object has.
func stillConverts(ctx context.Context, p *Pass, saved document.Content) bool {
	converted, err := p.Recorded.Store(ctx, saved)
	return err == nil && p.Object.Current != nil && !slices.ContainsFunc(compare.Diff(converted, p.Object.Current, p.Storage.Schema), func(d compare.Difference) bool {
		return d.Change == compare.Added && !d.Path.InStatus()
	})
}

// compareAcrossVersions goes by the values alone: each that has left its place must
// have turned up in a new one. If some have not, while there are new values
// that may be other forms of them, it cannot tell.
func compareAcrossVersions(p *Pass) (err error) {
	o, then := p.Object, p.Earlier.Storage
	r := managed.Record{At: p.Storage, Then: o.Earlier.At[then.Name], Live: o.Current}
	if r.Then == nil {
		return errNoCommonVersion
	}
	var departed []compare.Difference
	var arrived []compare.Located
	for _, d := range compare.DiffAcross(r.Then, r.Live, then.Schema, p.Storage.Schema) {
		if d.To != nil && d.From != nil && !o.Managers.Untouched(r, d.Path) {
			continue
		}
		if d.Change != compare.Added {
			departed = append(departed, d)
		}
		if d.Change != compare.Removed && !compare.OnlyDefaults(d.After, d.To) {
			arrived = append(arrived, compare.Located{Path: d.Path, Schema: d.To, Value: d.After}.Leaves()...)
		} else if d.MovedTo != "" {
			arrived = append(arrived, d.Source().Leaves()...)
		}
	}
	departed = slices.DeleteFunc(departed, func(d compare.Difference) bool {
		leaves := d.Source().Leaves()
		return len(slices.DeleteFunc(leaves, func(leaf compare.Located) bool {
			at := slices.IndexFunc(arrived, func(other compare.Located) bool { return compare.Equal(leaf.Value, other.Value, leaf.Schema) })
			if at >= 0 {
				arrived = slices.Delete(arrived, at, at+1)
			}
			return at >= 0
		})) == 0
	})

	for _, d := range departed {
		s := p.reportLoss(r, d, then).saying(
			fmt.Sprintf("The object had this value at %s, and it is nowhere to be seen at %s.", then.Name, p.Storage.Name),
			"Check whether it has another form now. If not, roll the release back."+recoverHint, fmt.Sprintf("give the value a place in %s.", p.Storage.Name))
		if len(arrived) > 0 {
			s.Severity, err = v1alpha1.SeverityInfo, errNoCommonVersion
		}
	}
	return err
}
