package e2e

import (
	"testing"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestPresenceIsData(t *testing.T) {
	dropValue := func(path string, value any) func(Doc) {
		return func(d Doc) {
			if d.Get(path) == value {
				d.Delete(path)
			}
		}
	}
	dropEmpty := func(path string) func(Doc) {
		return func(d Doc) {
			if object, ok := d.Get(path).(map[string]any); ok && len(object) == 0 {
				d.Delete(path)
			}
		}
	}
	dropNulls := func(d Doc) {
		config, _ := d.Get("spec.config").(map[string]any)
		for key, value := range config {
			if value == nil {
				delete(config, key)
			}
		}
	}
	volume := sized.With(Fields{"volume": Object(Fields{
		"name": String, "emptyDir": Object(Fields{"medium": String}), "hostPath": Object(Fields{"path": String}),
	})})
	selector := sized.With(Fields{"selector": Object(Fields{
		"matchLabels":      MapOf(String),
		"matchExpressions": ListOf(Object(Fields{"key": String, "operator": String, "values": ListOf(String)})),
	})})
	const scratch = `spec: {size: 3, volume: {name: scratch, emptyDir: {}}}`
	const unsetProxy = `spec: {config: {level: debug, proxy: null}}`
	run(t,
		Case{
			Name: "an empty object picks an option/going up", Release: twins(volume, dropEmpty("spec.volume.emptyDir"), nil),
			History: []Step{Apply("v1", "a", scratch)},
			Want:    []Finding{Error(lost, "spec.volume.emptyDir")},
			Proof:   []Step{Has("v1", "a", "spec.volume", `{name: scratch}`)},
		},
		Case{
			Name: "an empty object picks an option/going down", Release: twins(volume, nil, dropEmpty("spec.volume.emptyDir")),
			History: []Step{create("v2", "a", scratch)},
			Want:    []Finding{Warning(lost, "spec.volume.emptyDir")},
			Proof:   wiped("spec.volume.emptyDir", `{}`),
		},
		Case{
			Name: "an empty selector matches everything", Release: twins(selector, nil, dropEmpty("spec.selector")),
			History: []Step{serverApply("v2", "a", `spec: {size: 3, selector: {}}`)},
			Want:    []Finding{Warning(lost, "spec.selector")},
			Proof:   wiped("spec.selector", `{}`),
		},
		Case{
			Name: "a null in free-form configuration", Release: twins(Fields{"config": FreeForm}, nil, dropNulls),
			History: []Step{create("v2", "a", unsetProxy)},
			Want:    []Finding{Warning(lost, "spec.config").Below()},
			Proof:   wiped("spec.config.proxy", `null`),
		},
		Case{
			Name: "a false in free-form configuration", Release: twins(Fields{"config": FreeForm}, nil, dropValue("spec.config.verbose", false)),
			History: []Step{create("v2", "a", `spec: {config: {verbose: false, level: 1}}`)},
			Want:    []Finding{Warning(lost, "spec.config").Below()},
			Proof:   wiped("spec.config.verbose", "false"),
		},
		Case{
			Name: "a map key with an empty value", Release: twins(Fields{"nodeSelector": MapOf(String)}, nil, dropValue("spec.nodeSelector.edge", "")),
			History: []Step{create("v2", "a", `spec: {nodeSelector: {edge: "", os: linux}}`)},
			Want:    []Finding{Warning(lost, "spec.nodeSelector").Below()},
			Proof:   wiped("spec.nodeSelector.edge", `""`),
		},
	)
}
