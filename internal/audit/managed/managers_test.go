package managed

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/schematest"
)

const (
	portsSchema = `{type: object, properties: {size: {type: integer}, zones: {type: array, items: {type: string}, x-kubernetes-list-type: set},
		ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port, protocol], items: {type: object, properties: {
			port: {type: integer}, protocol: {type: string, default: TCP}, name: {type: string}}}}}}`
	portsSpec    = `{zones: [a], ports: [{port: 53, protocol: UDP}, {port: 80}]}`
	portsManaged = `[{"manager":"m","apiVersion":"example.com/v1","fieldsV1":{"f:metadata":{"f:labels":{}},"f:spec":{"f:size":{},
		"f:zones":{"v:\"a\"":{},"v:\"b\"":{}},
		"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:name":{}},"k:{\"port\":53,\"protocol\":\"TCP\"}":{"f:port":{}}}}}}]`
)

func TestAbsences(t *testing.T) {
	managers, err := Parse([]byte(portsManaged))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	missing, _ := managers[0].Absences(schematest.Object(t, portsSpec), schematest.Version(t, portsSchema).Schema)
	for _, a := range missing {
		got = append(got, a.Path.String())
	}
	if diff := cmp.Diff([]string{"spec.ports[-1]", "spec.ports[1].name", "spec.zones[-1]", "spec.size"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Whatever managedFields holds, what is called missing is missing.
func FuzzManagedFields(f *testing.F) {
	f.Add([]byte(portsManaged))
	f.Add([]byte(`[{"fieldsV1":{"f:spec":{"f:ports":{"i:-1":{},"i:7":{},"k:{}":{},"v:{\"a\":[]}":{}},"f:zones":{"f:x":{}}}}},{"fieldsV1":{"x":1}}]`))
	object, root := schematest.Object(f, portsSpec), schematest.Version(f, portsSchema).Schema
	f.Fuzz(func(t *testing.T, raw []byte) {
		managers, _ := Parse(raw)
		for _, m := range managers {
			missing, _ := m.Absences(object, root)
			for _, a := range missing {
				for _, leaf := range a.Leaves() {
					if value, found := leaf.Path.Get(object); found && !compare.Zero(value) {
						t.Errorf("%s is there", leaf.Path)
					}
				}
			}
		}
	})
}
