package cases

// Healthy is a CRD whose versions differ and lose nothing: one field is renamed,
// one is nested, and a stash carries the one that only the newer version has.
func Healthy() Case {
	up := func(d Doc) {
		d.Move("spec.size", "spec.replicas")
		d.Move("spec.diskSize", "spec.storage.size")
		d.Copy(d.Unstash(), "spec.storage.class")
	}
	down := func(d Doc) {
		d.Stash()
		d.Move("spec.replicas", "spec.size")
		d.Move("spec.storage.size", "spec.diskSize")
		d.Delete("spec.storage")
	}
	status := Fields{"phase": String}
	return Case{
		Name: "databases", Kind: "Database",
		Release: Release{
			Versions: []Version{
				{Name: "v1", Status: status, Spec: Fields{"engine": String, "size": Int, "diskSize": String}},
				{Name: "v2", Status: status, Spec: Fields{"engine": String, "replicas": Int, "storage": Object(Fields{"size": String, "class": String})}},
			},
			Convert: UpDown(up, down),
		},
		History: []Step{
			Apply("v1", "orders", `spec: {engine: postgres, size: 3, diskSize: 20Gi}`),
			ServerApply("gitops", "v2", "invoices", `spec: {engine: postgres, replicas: 2, storage: {size: 50Gi, class: fast}}`),
			Patch("database-controller", "v1", "invoices", `status: {phase: Ready}`),
		},
		Proof: []Step{
			Touch("database-controller", "v1", "invoices"),
			Has("v2", "invoices", "spec", `{engine: postgres, replicas: 2, storage: {size: 50Gi, class: fast}}`),
		},
	}
}
