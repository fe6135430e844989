package experiment

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Influence is what the end of a route shows when values at its start are varied.
type Influence struct {
	// Base is what it shows when they are not.
	Base document.Content
	// Changed has a result for each time that they were given other values, and
	// Removed for each time that they were taken out.
	Changed, Removed []document.Content
	// Needed is true if the webhook refuses the object without one of them.
	Needed bool

	end *convert.Version
}

// Influence answers "what do these values influence?". It changes them, and it
// removes them, as many at a time as makes a valid object.
func (l *Lab) Influence(ctx context.Context, s *Subject, values ...compare.Located) (Influence, error) {
	base, err := l.unedited(ctx, s)
	in := Influence{Base: base.Seen, end: s.Route.End()}
	if base.Seen == nil {
		return in, err
	}
	// changes holds each value's first, second and third alternative.
	var changes [3][]Edit
	var removals []Edit
	for _, value := range values {
		if value.Value != nil && compare.Scalar(value.Value) {
			for i, other := range sample.Others(s.Route[0], value.Value, value.Schema) {
				changes[i] = append(changes[i], Edit{Action: Set, Path: value.Path, Node: value.Schema, Value: other})
			}
		}
		if last := value.Path[len(value.Path)-1]; !identifies(value.Path) && (last.Kind != schema.StepField || !value.Schema.Described() || value.Schema.Optional()) {
			removals = append(removals, Edit{Action: Remove, Path: value.Path, Node: value.Schema})
		}
	}

	changed := map[string]bool{}
	for _, round := range changes {
		// Of an enum's members, several may well mean the same to a converter.
		round = slices.DeleteFunc(round, func(e Edit) bool { return changed[e.Path.String()] && len(e.Node.Constraints().Enum) == 0 })
		err := l.sendAll(ctx, s, round, func(edits []Edit, r Result) error {
			if r.Refusal == nil {
				in.Changed = append(in.Changed, r.Seen)
				for _, e := range edits {
					changed[e.Path.String()] = true
				}
			}
			return nil
		})
		if err != nil {
			return in, err
		}
	}
	err = l.sendAll(ctx, s, removals, func(_ []Edit, r Result) error {
		if in.Needed = in.Needed || r.Refusal != nil; r.Refusal == nil {
			in.Removed = append(in.Removed, r.Seen)
		}
		return nil
	})
	return in, err
}

var objectName, objectNamespace = schema.Metadata.Field("name"), schema.Metadata.Field("namespace")

func identifies(path schema.Path) bool {
	return path.HasPrefix(objectName) || path.HasPrefix(objectNamespace)
}

// Tried reports whether the values could be varied at all.
func (in Influence) Tried() bool { return len(in.Changed)+len(in.Removed) > 0 || in.Needed }

// Effects returns how some of the results differ from Base.
func (in Influence) Effects(results ...[]document.Content) []compare.Difference {
	var effects []compare.Difference
	for _, seen := range slices.Concat(results...) {
		diffs := compare.Diff(in.Base, seen, in.end.Schema)
		if len(diffs) == 0 {
			// An empty value that appears counts only when it goes.
			diffs = compare.Diff(seen, in.Base, in.end.Schema)
		}
		effects = append(effects, diffs...)
	}
	return effects
}

// Trace is where a value shows at the end of a route.
type Trace struct {
	// Verdict is Harmed if it shows nowhere.
	Verdict Verdict
	// Only is the node at which it shows, if there is just one.
	Only *schema.Node
}

// Trace finds out where a value of the subject shows at the end of its route.
func (l *Lab) Trace(ctx context.Context, s *Subject, value compare.Located) (Trace, error) {
	return Ask(l, s.Object, s.Question("trace", value.Path), func() (Trace, error) {
		in, err := l.Influence(ctx, s, value)
		effects := in.Effects(in.Changed, in.Removed)
		switch {
		case err != nil || !in.Tried():
			return Trace{}, err
		case len(effects) == 0 && !in.Needed:
			return Trace{Verdict: Harmed}, nil
		}
		// A removal may take an emptied parent with it, so a change tells more.
		if byChange := in.Effects(in.Changed); len(byChange) > 0 {
			effects = byChange
		}
		var nodes []*schema.Node
		for _, d := range effects {
			nodes = append(nodes, in.end.Schema.Nearest(d.Path))
		}
		if nodes = slices.Compact(nodes); len(nodes) == 1 {
			return Trace{Safe, nodes[0]}, nil
		}
		return Trace{Verdict: Safe}, nil
	})
}

// Counterpart returns the node at the route's end that a field of the subject's
// version goes to, or nil. The subject need not have a value there.
func (l *Lab) Counterpart(ctx context.Context, s *Subject, node *schema.Node) (*schema.Node, error) {
	if !node.Described() {
		return nil, nil
	}
	object, path := sample.Reach(s.Route[0], s.Content, node)
	value, _ := path.Get(object)
	if values := sample.Values(s.Route[0], node); compare.Blank(value, node) && len(values) > 0 {
		value, object = values[0], path.Set(object, values[0])
	}
	if !l.valid(ctx, s, object) {
		return nil, nil
	}
	trace, err := l.Trace(ctx, NewSubject(s.Object, object, s.Route...), compare.Located{Path: path, Schema: node, Value: value})
	return trace.Only, err
}
