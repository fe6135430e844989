package checks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
)

// This file compares an object with a baseline whose version the CRD has dropped.

var errNoCommonVersion = errors.New("the CRD has dropped the snapshot's versions and nothing converts them, so some values cannot be matched up")

// stillConverts reports whether today's conversion knows a dropped version. One
// that does not may well pass its objects through, so it must be seen to arrive
// at all that the stored object has.
func (k *Kind) stillConverts(ctx context.Context, o *Object, then *convert.Version) bool {
	if o.Stored == nil {
		return false
	}
	converted, err := k.Store(ctx, o.Earlier.At[then.Name])
	return err == nil && !slices.ContainsFunc(compare.Diff(converted, o.Stored, k.Storage.Schema), func(d compare.Difference) bool {
		return d.Change == compare.Added && d.Path[0].Name != "status"
	})
}

// acrossVersions goes by the values alone: each that has left its place must
// have turned up in a new one. If some have not, while there are new values
// that may be other forms of them, it cannot tell.
func (k *Kind) acrossVersions(o *Object) ([]Observation, error) {
	then := k.Earlier.Storage
	if o.Earlier.At[then.Name] == nil {
		return nil, errNoCommonVersion
	}
	u := upgrade{k: k, o: o, then: then, now: k.Storage, before: o.Earlier.At[then.Name], live: o.Stored}
	var departed []compare.Difference
	var arrived []compare.Located
	for _, d := range compare.DiffAcross(u.before, u.live, then.Schema, k.Storage.Schema) {
		if d.To != nil && d.From != nil && !u.unwritten(d) {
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

	var found []Observation
	var err error
	for _, d := range departed {
		seen := u.loss(d, then, k.Storage).saying(
			fmt.Sprintf("The object had this value at %s, and it is nowhere to be seen at %s.", then.Name, k.Storage.Name),
			fmt.Sprintf("Check whether it has another form now. If not, give it a place in %s.", k.Storage.Name)+recoverHint)
		if len(arrived) > 0 {
			seen.Severity, err = v1alpha1.SeverityInfo, errNoCommonVersion
		}
		found = append(found, seen)
	}
	return found, err
}
