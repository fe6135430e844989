package convert

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/convaudit/convaudit/internal/schema"
)

// celRules are the x-kubernetes-validations of one version.
//
// The server's errors do not say which rule they are of, and may quote values.
// So each rule is compiled with its number for a message.
type celRules struct {
	validator *cel.Validator
	names     []string
}

var ruleNumber = regexp.MustCompile(`rule#(\d+)$`)

// compileRules returns nil for a schema that has no rule.
func compileRules(nodes []*schema.Node) *celRules {
	if !slices.ContainsFunc(nodes, func(node *schema.Node) bool { return len(node.XValidations) > 0 }) {
		return nil
	}
	r, numbered := &celRules{}, nodes[0].DeepCopy()
	(&structural.Visitor{Structural: func(s *structural.Structural) bool {
		s.XValidations = slices.Clone(s.XValidations)
		for i, rule := range s.XValidations {
			s.XValidations[i].Message, s.XValidations[i].MessageExpression = fmt.Sprint("rule#", len(r.names)), ""
			name := "the CEL rule `" + abridged(rule.Rule) + "`"
			if rule.Message != "" {
				name += " (" + abridged(rule.Message) + ")"
			}
			r.names = append(r.names, name)
		}
		return true
	}}).Visit(numbered)
	r.validator = cel.NewValidator(numbered, true, celconfig.PerCallLimit)
	return r
}

// abridged returns a text on one line, and short enough for a message.
func abridged(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if start := fmt.Sprintf("%.160s", text); start != text {
		return start + "..."
	}
	return text
}

// evaluate returns the errors of a write of an object. For a create, old is nil.
func (r *celRules) evaluate(ctx context.Context, object map[string]any, old any) field.ErrorList {
	errs, _ := r.validator.Validate(ctx, nil, nil, object, old, celconfig.RuntimeCELCostBudget)
	return errs
}

// broken returns the errors that the object has both when it is created
// and when it is written back unchanged. The others are about transitions.
func (r *celRules) broken(ctx context.Context, object map[string]any) field.ErrorList {
	errs := r.evaluate(ctx, object, nil)
	if len(errs) == 0 {
		return nil
	}
	persistent := map[[2]string]bool{}
	for _, err := range r.evaluate(ctx, object, object) {
		persistent[[2]string{err.Field, err.Detail}] = true
	}
	return slices.DeleteFunc(errs, func(err *field.Error) bool { return !persistent[[2]string{err.Field, err.Detail}] })
}

// name says which rule an error is of.
func (r *celRules) name(err *field.Error) string {
	if match := ruleNumber.FindStringSubmatch(err.Detail); match != nil {
		if number, err := strconv.Atoi(match[1]); err == nil && number < len(r.names) {
			return r.names[number]
		}
	}
	return "the cost limit of its CEL rules"
}
