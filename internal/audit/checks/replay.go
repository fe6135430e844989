package checks

import (
	"context"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// blame sorts the values that a live object no longer has by what took them.
// Those that conversion merely re-expresses are in none of its lists.
type blame struct {
	// pruned are not declared by the version.
	pruned []compare.Difference
	// converted do not survive being written at the version.
	converted []compare.Difference
	// later would survive that, so something since has changed them.
	later []compare.Difference
}

// replay writes what an object once was, in memory, to explain how it differs
// from the live one.
func (k *Kind) replay(ctx context.Context, at *convert.Version, source, live document.Content, diffs []compare.Difference) (blame, error) {
	var b blame
	var declared []compare.Difference
	for _, d := range diffs {
		if d.To == nil {
			b.pruned = append(b.pruned, d)
		} else {
			declared = append(declared, d)
		}
	}
	if len(declared) == 0 {
		return b, nil
	}

	var err error
	b.converted, b.later, err = k.doneBy(ctx, route{at: at}, source, declared)
	if !rejected(err) && !convert.IsUnavailable(err) {
		return b, err
	}
	for _, group := range byPattern(declared) {
		if group[0].Change != compare.Removed || !seenElsewhere(group[0].Source(), compare.Root(live, at.Schema)) {
			b.later = append(b.later, group...)
		}
	}
	return b, nil
}

// doneBy sends an object along a route. It returns the damage among diffs that
// the route does too, and the differences that the route does not explain.
func (k *Kind) doneBy(ctx context.Context, r route, source document.Content, diffs []compare.Difference) (damage, rest []compare.Difference, err error) {
	a, err := k.travel(ctx, r, source)
	if err != nil {
		return nil, nil, err
	}
	j := journey{route: r, source: source, stored: a.stored}
	same, rest := reproduced(diffs, compare.Missing(source, a.back, r.at.Schema))
	for _, group := range byPattern(same) {
		if group[0].Change == compare.Removed && !zeroDefaulted(group[0]) {
			if group, err = k.droppedOf(ctx, j, group); err != nil {
				return nil, nil, err
			}
		}
		for _, d := range group {
			if synonym(d) {
				continue
			}
			// The converter dropped it, whatever a sibling happens to hold.
			d.MovedTo = ""
			damage = append(damage, d)
		}
	}
	return damage, rest, nil
}

// synonym reports whether a deprecated member of an enum has given way to its
// successor. Only the description can tell that from two meanings run together.
func synonym(d compare.Difference) bool {
	return d.Change == compare.Changed && len(d.To.Constraints().Enum) > 0 && d.To.Deprecated()
}

// reproduced splits differences into those that a replay has too, and the rest.
func reproduced(diffs, replayed []compare.Difference) (same, rest []compare.Difference) {
	byPath := make(map[string]compare.Difference, len(replayed))
	for _, r := range replayed {
		byPath[r.Path.String()] = r
	}
	repeats := func(d compare.Difference) bool {
		for path := d.Path; len(path) > 0; path = path.Parent() {
			if r, found := byPath[path.String()]; found && len(path) < len(d.Path) {
				return r.Change == compare.Removed && gone(d)
			} else if found {
				return r.Change == d.Change && (d.Change != compare.Changed || compare.Equal(r.After, d.After, d.To))
			}
		}
		return false
	}
	for _, d := range diffs {
		if repeats(d) {
			same = append(same, d)
		} else {
			rest = append(rest, d)
		}
	}
	return same, rest
}

// rewrittenAt is a difference that a write at another version has made.
type rewrittenAt struct {
	compare.Difference
	via *convert.Version
}

// byDetour finds the differences that a write at another version reproduces.
func (k *Kind) byDetour(ctx context.Context, at *convert.Version, source document.Content, diffs []compare.Difference) ([]rewrittenAt, []compare.Difference, error) {
	var explained []rewrittenAt
	for _, r := range k.detours(at) {
		if len(diffs) == 0 {
			break
		}
		damage, rest, err := k.doneBy(ctx, r, source, diffs)
		if rejected(err) || convert.IsUnavailable(err) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		for _, d := range damage {
			explained = append(explained, rewrittenAt{d, r.via})
		}
		diffs = rest
	}
	return explained, diffs, nil
}
