package cases

import "github.com/convaudit/convaudit/api/v1alpha1"

// EmptyPodMetadata is a pod template whose metadata is a bare object, so that
// its content is pruned. The converter also blanks a string and a list.
func EmptyPodMetadata() Case {
	release := func(metadata Schema, up func(Doc)) Release {
		spec := Fields{"graph": Object(Fields{
			"name":     String,
			"modelURI": String,
			"pod": Object(Fields{"metadata": metadata, "spec": Object(Fields{
				"restartPolicy": String,
				"containers":    ListOf(Object(Fields{"name": String, "image": String})),
			})}),
		})}
		return Release{Versions: []Version{{Name: "v1alpha1", Spec: spec}, {Name: "v1alpha2", Spec: spec}}, Convert: UpDown(up, nil)}
	}
	blank := func(d Doc) {
		if d.Get("spec.graph") != nil {
			d.Set("spec.graph.modelURI", "")
		}
		if d.Get("spec.graph.pod.spec") != nil {
			d.Set("spec.graph.pod.spec.containers", nil)
		}
	}
	apply := Apply("v1alpha1", "classifier", `
spec:
  graph:
    name: iris
    modelURI: s3://models/iris
    pod:
      metadata: {name: iris-server}
      spec:
        restartPolicy: Always
        containers: [{name: server, image: "example.com/server:1.4"}]`)
	return Case{
		Name: "serving", Kind: "Model", Release: release(Object(nil), blank),
		History: []Step{apply},
		Want: []Finding{
			Error(v1alpha1.ReasonFieldLost, "spec.graph.pod.metadata").Below(),
			Error(v1alpha1.ReasonFieldLost, "spec.graph.modelURI"),
			Error(v1alpha1.ReasonFieldLost, "spec.graph.pod.spec.containers"),
		},
		Proof: []Step{
			Has("v1alpha1", "classifier", "spec.graph.pod.metadata", `{}`),
			Has("v1alpha1", "classifier", "spec.graph.modelURI", `""`),
			Lacks("v1alpha1", "classifier", "spec.graph.pod.spec.containers"),
		},
		Repair: []Step{Upgrade(release(Object(Fields{"name": String}), nil)), apply},
	}
}
