package experiment

import (
	"cmp"
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Fill gives a value to every field of a route's first version that no object
// uses, in the object that uses the most. A field may count only in certain
// company, so it is Ignored only if it is so in every setting.
func (l *Lab) Fill(ctx context.Context, route Route) ([]Trial, error) {
	if trials, done := l.fills[route.String()]; done {
		return trials, nil
	}
	var fields []Edit
	for _, node := range route[0].Nodes[1:] {
		// The other version's own probes cover what both declare.
		shared := route[0] == l.Storage && schema.SameShape(node, route[1].Schema.At(node.Path))
		if node.Leaf() && !shared && l.Everyone(route[0]).Users(node).Len() == 0 {
			fields = append(fields, Edit{Node: node})
		}
	}
	s := l.richest(route)
	trials, err := l.TryValues(ctx, s, fields...)
	if err == nil {
		err = l.RetryInOtherSettings(ctx, s, trials)
	}
	if err == nil {
		l.fills[route.String()] = trials
	}
	return trials, err
}

// RetryInOtherSettings repeats the trials that were Ignored: in an object with
// nothing else, which unmasks a field that yields to its successor, and with each
// choice of the switches around them. One that gets through replaces the first.
func (l *Lab) RetryInOtherSettings(ctx context.Context, s *Subject, trials []Trial) error {
	ignored := map[*schema.Node]bool{}
	for _, t := range trials {
		if t.Outcome == Ignored && t.Node.Described() {
			ignored[t.Node] = true
		}
	}
	if len(ignored) == 0 {
		return nil
	}
	// The first setting has shown what the stash does.
	s = s.withoutStash()
	for _, setting := range append([][]Edit{optionalFields(s)}, switches(s.Route[0], ignored)...) {
		err := l.sendAll(ctx, s, setting, func(_ []Edit, r Result) error {
			var fields []Edit
			var pending []int
			for i, t := range trials {
				if t.Outcome == Ignored && ignored[t.Node] && r.Refusal == nil {
					fields, pending = append(fields, Edit{Node: t.Node}), append(pending, i)
				}
			}
			again, err := l.TryValues(ctx, &Subject{Object: s.Object, Route: s.Route, Content: r.Sent, unedited: &r}, fields...)
			for n, i := range pending {
				if again[n].Outcome == Kept || again[n].Outcome == Elsewhere {
					trials[i] = again[n]
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	for i := range trials {
		// Not every setting has been tried.
		if trials[i].Outcome == Ignored && l.Exhausted() {
			trials[i].Outcome = Untested
			l.tally.noteUndecided(trials[i].Subject.Route[0], trials[i].Place)
		}
	}
	return nil
}

// optionalFields returns the removal of all that a subject can do without.
func optionalFields(s *Subject) []Edit {
	var edits []Edit
	compare.Root(s.Content, s.Route[0].Schema).Walk(func(l compare.Located) bool {
		// Many schemas forget to require spec, and many converters need it.
		if l.Schema.Optional() && l.Path.Pattern() != "spec" {
			edits = append(edits, Edit{Action: Remove, Path: l.Path, Node: l.Schema})
			return false
		}
		return l.Schema.Described()
	})
	return edits
}

// switches returns settings of the enums and booleans near some fields: first
// each one's first choice, then its second, and so on.
func switches(at *convert.Version, fields map[*schema.Node]bool) [][]Edit {
	const levels, choices = 3, 8
	near := map[*schema.Node]bool{}
	for field := range fields {
		for above, level := field.Parent, 0; above != nil && level < levels; above, level = above.Parent, level+1 {
			near[above] = true
		}
	}
	settings := make([][]Edit, choices)
	for _, node := range at.Nodes[1:] {
		if !near[node.Parent] || fields[node] {
			continue
		}
		values := choicesOf(node)
		for i, value := range values[:min(len(values), choices)] {
			settings[i] = append(settings[i], Edit{Action: Set, Node: node, Value: value})
		}
	}
	return settings
}

// choicesOf returns the values of a boolean or an enum, and nil for any other node.
func choicesOf(node *schema.Node) (values []any) {
	for _, member := range node.Constraints().Enum {
		values = append(values, member.Object)
	}
	if len(values) == 0 && node.Type == "boolean" {
		return []any{true, false}
	}
	return values
}

// richest returns the live object that uses the most fields, at the start of a
// route. If there is none, it makes one up, which has no Object.
func (l *Lab) richest(route Route) *Subject {
	for _, o := range l.Specimens() {
		if s := l.LiveSubject(o, route); s != nil {
			return s
		}
	}
	at := route[0]
	object := document.Content(sample.Minimal(at, at.Schema))
	object["apiVersion"], object["kind"] = at.APIVersion, l.CRD.Spec.Names.Kind
	object["metadata"] = map[string]any{"name": sample.Key}
	if l.CRD.Spec.Scope == apiextensionsv1.NamespaceScoped {
		object.Metadata()["namespace"] = metav1.NamespaceDefault
	}
	if spec := at.Schema.Fields["spec"]; spec != nil && spec.Type == "object" {
		object["spec"] = sample.Minimal(at, spec)
	}
	return NewSubject(nil, object, route...)
}

// LiveSubject returns an object, with its stash, at the start of a route between
// the storage version and another. It returns nil if either view is missing.
// The checks of the whole kind share it, and so what has become of it unedited.
func (l *Lab) LiveSubject(o *Object, route Route) *Subject {
	key := subjectKey{o, route.String()}
	if l.subjects[key] == nil {
		l.subjects[key] = l.newLiveSubject(o, route)
	}
	return l.subjects[key]
}

type subjectKey struct {
	object *Object
	route  string
}

func (l *Lab) newLiveSubject(o *Object, route Route) *Subject {
	view := o.View(route[1].Name)
	switch {
	case view == nil || o.Current == nil:
		return nil
	case route[0] == l.Storage:
		return &Subject{Object: o, Route: route, Content: o.Current, Stash: Stash(o.Current, view.Content)}
	}
	// An object that lies at the version has no stash yet.
	read := o.afterMigration(view)
	if read == nil {
		return nil
	}
	return &Subject{Object: o, Route: route, Content: read, Stash: Stash(read, o.Current), Prelude: l.prelude(o, view)}
}

// Fullest returns the richest object with all of some edits that it keeps one by one.
func (l *Lab) Fullest(ctx context.Context, route Route, trials ...Trial) *Subject {
	s := l.richest(route)
	var edits []Edit
	for _, t := range trials {
		if t.Outcome == Kept && (t.Path == nil || t.Subject.Object == s.Object) {
			edits = append(edits, t.Edit)
		}
	}
	// A whole list would replace what has been set in its first item.
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(cmp.Compare(b.Action, a.Action), a.Node.ID-b.Node.ID) })
	content, _ := s.Edited(edits...)
	full := NewSubject(s.Object, content, route...)
	full.violations = new(len(route[0].Validate(ctx, s.Content)))
	return full
}
