package schema

import (
	"testing"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

func TestDeprecates(t *testing.T) {
	for description, want := range map[string][2]bool{
		"Old is deprecated: use New.":                    {true, true},
		"Old is deprecated. Use New.":                    {true, true},
		"- New: does it\n- `Old` (deprecated): is `New`": {true, true},
		"Deprecated: Old, for New.":                      {true, true},
		"Old is deprecated.":                             {true, false},
		"Old is deprecated, use Other or New.":           {true, false},
		"Old is deprecated. Never use New for it.":       {true, false},
		"Use Other instead of the deprecated Old.":       {true, false},
		"Use Old instead of the deprecated Other.":       {},
		"Old is not deprecated, unlike New.":             {},
		"One of Old, New and Other (deprecated).":        {},
		"Deprecated: use Old instead of this field.":     {},
		"Other is deprecated. Old and New are current.":  {},
	} {
		members := []structural.JSON{{Object: "Old"}, {Object: "New"}, {Object: "Other"}}
		node := &Node{Structural: &structural.Structural{Generic: structural.Generic{Description: description}, ValueValidation: &structural.ValueValidation{Enum: members}}}
		if isDeprecated, namesSuccessor := node.Deprecates("Old", "New"); [2]bool{isDeprecated, namesSuccessor} != want {
			t.Errorf("%q: deprecated is %t and the successor named %t, want %v", description, isDeprecated, namesSuccessor, want)
		}
	}
}
