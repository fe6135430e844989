package convert

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Violation is one way in which an object breaks its schema.
type Violation struct {
	Path schema.Path
	// Rule completes the sentence "the field ...", and holds no value.
	Rule string
}

// Validate returns the rules that an object breaks once it is defaulted.
func (v *Version) Validate(ctx context.Context, object document.Content) []Violation {
	// The server's validators report paths and values mixed in one string. So
	// this walks the object itself and asks them about one node at a time,
	// which also spares them the many nodes that have only a type.
	check, defaulted := v.validator(), map[string]any(v.Default(object))
	run := validation{validator: check, path: make(schema.Path, 0, 8)}
	run.node(defaulted, v.Schema)
	if v.embeds {
		for _, err := range objectmeta.Validate(ctx, nil, defaulted, v.Schema.Structural, false) {
			run.add(declaredPrefix(v.Schema, err.Field).Path, "is not a valid embedded resource")
		}
	}
	// As on the server, rules are not evaluated on an object of the wrong shape.
	if rules := check.rules(); rules != nil && len(run.found) == 0 {
		for _, err := range rules.broken(ctx, defaulted) {
			run.add(declaredPrefix(v.Schema, err.Field).Path, "breaks "+rules.name(err))
		}
	}
	return run.found
}

// AllowsChange reports whether the server lets sent replace live. It keeps the
// rules about transitions, and lets an invalid value pass only while that is unchanged.
func (v *Version) AllowsChange(ctx context.Context, live, sent document.Content) bool {
	for _, violation := range v.Validate(ctx, sent) {
		place := violation.Path.Entry()
		if _, found := place.Get(sent); !found || len(place) < len(violation.Path) {
			place = place.Parent()
		}
		before, _ := place.Get(live)
		if after, _ := place.Get(sent); !compare.Identical(before, after) {
			return false
		}
	}
	broken := func(object document.Content) int {
		return len(v.validator().rules().evaluate(ctx, v.Default(object), map[string]any(live)))
	}
	return v.validator().rules() == nil || broken(sent) <= broken(live)
}

// Accepts reports whether a value is valid at a node, CEL rules aside.
func (v *Version) Accepts(value any, node *schema.Node) bool {
	run := validation{validator: v.validator(), path: schema.Path{{}}}
	run.node(value, node)
	return len(run.found) == 0
}

type validator struct {
	// constraints is indexed by node, and nil for those without any.
	constraints []func() *constraints
	rules       func() *celRules
}

func newValidator(nodes []*schema.Node) *validator {
	v := &validator{constraints: make([]func() *constraints, len(nodes))}
	for _, node := range nodes {
		own := *node.Constraints()
		own.Required = nil
		if !reflect.ValueOf(own).IsZero() {
			v.constraints[node.ID] = sync.OnceValue(func() *constraints { return newConstraints(node.Type, &own) })
		}
	}
	v.rules = sync.OnceValue(func() *celRules { return compileRules(nodes) })
	return v
}

type validation struct {
	*validator
	path  schema.Path
	found []Violation
}

func (r *validation) add(path schema.Path, rule string) {
	r.found = append(r.found, Violation{Path: slices.Clone(path), Rule: rule})
}

func (r *validation) node(value any, s *schema.Node) {
	if !s.Described() || value == nil && s.Nullable {
		return
	}
	if !hasType(value, s) {
		r.add(r.path, "has the wrong type")
		return
	}
	if own := r.constraints[s.ID]; own != nil {
		if rule := own().broken(value); rule != "" {
			r.add(r.path, rule)
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range s.Constraints().Required {
			if _, found := value[name]; !found {
				r.add(r.path.Field(name), "is required and missing")
			}
		}
		start := len(r.found)
		for name, member := range value {
			r.child(s.Step(name), member, s.Child(name))
		}
		// The order must not be the map's.
		slices.SortStableFunc(r.found[start:], func(a, b Violation) int { return strings.Compare(a.Path[len(r.path)].Name, b.Path[len(r.path)].Name) })
	case []any:
		for i, item := range value {
			r.child(schema.Step{Kind: schema.StepItem, Index: i, Other: i}, item, s.Item)
		}
		if len(value) > 1 && s.Unordered() && hasDuplicates(value, s) {
			r.add(r.path, "has items with the same key")
		}
	}
}

func (r *validation) child(step schema.Step, value any, s *schema.Node) {
	r.path = append(r.path, step)
	r.node(value, s)
	r.path = r.path[:len(r.path)-1]
}

func hasType(value any, s *schema.Node) bool {
	is := func(name string) bool { return s.Type == name || s.Type == "" && !s.XIntOrString }
	switch value := value.(type) {
	case map[string]any:
		return is("object")
	case []any:
		return is("array")
	case bool:
		return is("boolean")
	case string:
		return is("string") || s.XIntOrString
	case int64:
		return is("integer") || is("number") || s.XIntOrString
	case float64:
		return is("number") || value == math.Trunc(value) && (is("integer") || s.XIntOrString)
	}
	return is("null")
}

func hasDuplicates(list []any, s *schema.Node) bool {
	only := &structural.Structural{AdditionalProperties: &structural.StructuralOrBool{
		Structural: &structural.Structural{Extensions: s.Extensions},
	}}
	return len(listtype.ValidateListSetsAndMaps(nil, only, map[string]any{"list": list})) > 0
}

// declaredPrefix follows a path as field.Path prints it, for as long as it
// agrees with the schema. What it returns holds no map key.
func declaredPrefix(s *schema.Node, printed string) *schema.Node {
	for printed != "" {
		next := s.Values
		if printed[0] == '[' {
			_, printed, _ = strings.Cut(printed, "]")
			if s.Item != nil {
				next = s.Item
			}
		} else {
			end := strings.IndexAny(printed, ".[")
			if end < 0 {
				end = len(printed)
			}
			next, printed = s.Fields[printed[:end]], printed[end:]
		}
		if !next.Described() {
			break
		}
		s, printed = next, strings.TrimPrefix(printed, ".")
	}
	return s
}
