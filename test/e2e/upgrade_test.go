package e2e

import (
	"testing"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestUpgradeChangesTheSchema(t *testing.T) {
	table := forEachWriter(func(write writer) []Case {
		return []Case{{
			Name: "removes a field", Release: single(colored),
			History: []Step{write("v1", "a", red), Upgrade(single(sized))},
			Want:    []Finding{Error(lost, "spec.color").On("default/a")},
			Proof: []Step{
				Lacks("v1", "a", "spec.color"),
				// The value stays in etcd until the next write.
				Upgrade(single(colored)), Has("v1", "a", "spec.color", "red"),
			},
		}, {
			Name: "respells a field", Release: single(colored),
			History: []Step{write("v1", "a", red), Upgrade(single(sized.With(Fields{"colour": String})))},
			Want:    []Finding{Error(lost, "spec.color")},
			Proof:   []Step{Has("v1", "a", "spec", `{size: 3}`)},
		}, {
			Name: "changes a type in place", Release: single(colored),
			History: []Step{write("v1", "a", red), Upgrade(single(sized.With(Fields{"color": Int})))},
			Want:    []Finding{Error(invalid, "spec.color")},
			Proof:   []Step{Refused("expected numeric", ServerApply("other", "v1", "a", `spec: {size: 4}`))},
		}, {
			Name: "stops preserving unknown fields", Release: single(Fields{"config": FreeForm}),
			History: []Step{
				write("v1", "a", `spec: {config: {level: debug, proxy: gateway}}`),
				Upgrade(single(Fields{"config": Object(Fields{"level": String})})),
			},
			Want:  []Finding{Error(lost, "spec.config").Below()},
			Proof: []Step{Has("v1", "a", "spec.config", `{level: debug}`)},
		}}
	})
	run(t, table...)
}
