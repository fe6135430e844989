package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive,staticcheck // The schemas are written in its vocabulary.
)

// workloadRelease has three versions. The oldest renames one field, spells
// another as a duration, and stashes a third; v1beta1 renames one. With forget,
// the converter loses a field that every object has.
func workloadRelease(forget bool) Release {
	name := String.Matching(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	resources := Object(Fields{"requests": MapOf(IntOrString), "limits": MapOf(IntOrString)})
	container := Fields{
		"name": name, "image": String, "args": ListOf(String), "resources": resources,
		"env":   KeyedList("name", Fields{"name": String, "value": String}),
		"ports": ListOf(Object(Fields{"name": name, "port": Int, "protocol": Enum("TCP", "UDP").Defaulting("TCP")}).Requiring("port")),
	}
	common := Fields{
		"owner": String, "paused": Bool, "nodeSelector": MapOf(String), "zones": SetOf(String), "config": FreeForm,
		"containers": KeyedList("name", container),
		"scaling":    Object(Fields{"min": Int, "max": Int}).Requiring("min", "max").Satisfying("self.min <= self.max"),
	}
	status := Fields{"phase": String, "observedGeneration": Int}
	return Release{
		Versions: []Version{
			{Name: "v1alpha1", Status: status, Spec: common.With(Fields{"size": Int, "timeout": String})},
			{Name: "v1beta1", Status: status, Spec: common.With(Fields{"size": Int, "timeoutSeconds": Int, "backup": String})},
			{Name: "v1", Status: status, Spec: common.With(Fields{"replicas": Int, "timeoutSeconds": Int, "backup": String})},
		},
		Convert: func(object map[string]any, from, to string) error {
			d := Doc(object)
			if forget {
				d.Delete("spec.owner")
			}
			if from != "v1" {
				d.Move("spec.size", "spec.replicas")
			}
			if from == "v1alpha1" {
				if backup := d.TakeAnnotation(StashKey); backup != "" {
					d.Set("spec.backup", backup)
				}
				if text, ok := d.Delete("spec.timeout").(string); ok {
					timeout, err := time.ParseDuration(text)
					if err != nil {
						return err
					}
					d.Set("spec.timeoutSeconds", int64(timeout.Seconds()))
				}
			}
			if to != "v1" {
				d.Move("spec.replicas", "spec.size")
			}
			if to == "v1alpha1" {
				if backup, ok := d.Delete("spec.backup").(string); ok {
					d.Annotate(StashKey, backup)
				}
				if seconds, ok := d.Delete("spec.timeoutSeconds").(int64); ok {
					d.Set("spec.timeout", (time.Duration(seconds) * time.Second).String())
				}
			}
			return nil
		},
	}
}

// workload returns the version and spec of the i-th object. No two are alike.
func workload(i int) (string, Doc) {
	r := rand.New(rand.NewPCG(uint64(i), 1))
	word := func(prefix string) string { return fmt.Sprintf("%s-%x", prefix, r.Uint32()) }
	var containers []any
	for c := range 1 + r.IntN(3) {
		var env, ports []any
		for range 1 + r.IntN(5) {
			env = append(env, Doc{"name": fmt.Sprintf("VAR_%X", r.Uint32()), "value": word("value")})
		}
		for p := range 1 + r.IntN(2) {
			ports = append(ports, Doc{"name": fmt.Sprint("port-", p), "port": 1024 + r.IntN(9000)})
		}
		containers = append(containers, Doc{
			"name": fmt.Sprint("container-", c), "image": word("images/app") + ":v1.2.3", "args": []any{word("--flag=a"), word("--other=b")},
			"env": env, "ports": ports,
			"resources": Doc{"requests": Doc{"cpu": fmt.Sprint(50+r.IntN(900), "m"), "memory": fmt.Sprint(64+r.IntN(900), "Mi")}},
		})
	}
	spec := Doc{
		"owner": word("team"), "containers": containers, "scaling": Doc{"min": 1 + r.IntN(3), "max": 4 + r.IntN(20)},
		"nodeSelector": Doc{"pool": word("pool")}, "zones": []any{"zone-a", word("zone")},
	}
	if r.IntN(2) == 0 {
		spec["config"] = Doc{"level": r.IntN(5), "features": Doc{"tracing": r.IntN(2) == 0}}
	}
	switch i % 3 {
	case 0:
		spec["size"], spec["timeout"] = 1+r.IntN(9), fmt.Sprint(1+r.IntN(59), "m")
		return "v1alpha1", spec
	case 1:
		spec["size"], spec["timeoutSeconds"] = 1+r.IntN(9), 1+r.IntN(900)
		return "v1beta1", spec
	}
	spec["replicas"], spec["timeoutSeconds"], spec["backup"] = 1+r.IntN(9), 1+r.IntN(900), word("schedule")
	return "v1", spec
}

// wideRelease has two versions of about 1,300 fields and 40 CEL rules each,
// with descriptions that bring the CRD to 330 kB, and a converter that stashes
// the whole object.
func wideRelease() Release {
	described := func(s Schema) Schema {
		s.Description = "This field has a description of about the length that generated CRDs have, which is most of their size."
		return s
	}
	spec := Fields{}
	for section := range 40 {
		parts := Fields{"min": Int, "max": Int}
		for part := range 3 {
			leaves := Fields{
				"name": described(String), "path": described(String), "mode": described(Enum("Fast", "Safe")), "count": described(Int),
				"enabled": described(Bool), "args": described(ListOf(String)), "labels": described(MapOf(String)),
			}
			parts[fmt.Sprint("part", part)] = described(Object(leaves))
		}
		spec[fmt.Sprint("section", section)] = Object(parts).Satisfying("!has(self.min) || !has(self.max) || self.min <= self.max")
	}
	return Release{
		Versions: []Version{{Name: "v1", Spec: spec}, {Name: "v2", Spec: spec.With(Fields{"backup": String})}},
		Convert: UpDown(func(d Doc) { d.Copy(d.Unstash(), "spec.backup") }, func(d Doc) {
			d.Stash()
			d.Delete("spec.backup")
		}),
	}
}

// wideSpec returns a spec of wideRelease that uses a few sections, not the same for each i.
func wideSpec(i int) Doc {
	spec := Doc{"backup": "daily"}
	for section := range 8 {
		part := Doc{"name": fmt.Sprint("name-", i), "path": "/etc/app", "mode": "Safe", "count": 3 + i, "args": []any{"a", "b"}}
		spec[fmt.Sprint("section", (i+section*3)%40)] = Doc{"min": 1, "max": 5, "part0": part, "part1": part}
	}
	return spec
}
