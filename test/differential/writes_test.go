package differential

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/convaudit/convaudit/test/cases"
)

// sample is one object of a history.
type sample struct {
	name string
	// model is what was deliberately sent, with the defaults and without what has been lost.
	model facts
	// reads is the object at each version after its last write. It is nil before the first.
	reads map[string]cases.Doc
	// recorded is the part of the last client-side apply that has stood ever since.
	recorded facts
	// applied has the last manifest of each server-side applier.
	applied map[applier]manifest
}

type applier struct {
	manager string
	root    *field
}

type manifest struct {
	version string
	content cases.Doc
}

// write is a request, and what its sender means by it.
type write struct {
	description string
	send        cases.Step
	intent      intent
}

// write draws the next write of an object.
func (g *generator) write(a *api, s *sample) write {
	version := g.version()
	serverSide := func(root *field) func() write {
		return func() write { return g.serverSideApply(a, s, version, applier{pick(g, "gitops", "helm"), root}) }
	}
	update := func(root *field) func() write {
		return func() write { return g.update(a, s, version, pick(g, "controller", "person"), root) }
	}
	create := func() write { return g.create(a, s, version) }
	clientSide := func() write { return g.clientSideApply(a, s, version) }
	label := func() write {
		return write{"label at " + version, cases.Touch("labeller", version, s.name), intent{version: version}}
	}
	if s.reads == nil {
		return pick(g, create, clientSide, serverSide(a.spec))()
	}
	return pick(g, clientSide, clientSide, serverSide(a.spec), serverSide(a.spec), serverSide(a.spec),
		update(a.spec), update(a.spec), update(a.status), update(a.status), serverSide(a.status), label)()
}

func (g *generator) create(a *api, s *sample, version string) write {
	content := cases.Doc{"spec": g.value(a.spec, style{version: version, untidy: true})}
	return write{
		description: fmt.Sprintf("create at %s: %s", version, cases.Encode(content)),
		send:        cases.Create("installer", version, s.name, cases.Encode(content)),
		intent:      intent{version: version, sent: a.facts(content, version)},
	}
}

// manifest draws what an applier sends next: something new, or an edit of what it sent before.
func (g *generator) manifest(a *api, root *field, last manifest, s style) cases.Doc {
	content := cases.Doc{}
	if last.version == s.version && !g.oneIn(3) {
		content[root.name] = runtime.DeepCopyJSONValue(last.content[root.name])
	}
	g.edit(content, root, a.fault, s)
	return content
}

func (g *generator) clientSideApply(a *api, s *sample, version string) write {
	last := lastApplied(s.reads[version])
	content := g.manifest(a, a.spec, last, style{version: version, floatSafe: true})

	in := intent{version: version, sent: a.facts(content, version)}
	s.recorded = maps.Clone(in.sent)
	// kubectl removes keys by name, whatever the version of the last manifest.
	for at := range a.facts(last.content, version) {
		if !in.sent.has(at) {
			in.replaced = append(in.replaced, at)
		}
	}
	// A merge patch replaces every list, keyed or not.
	in.replaced = append(in.replaced, placesOf(in.sent, atomicList, keyedList)...)
	return write{
		description: fmt.Sprintf("client-side apply at %s: %s", version, cases.Encode(content)),
		send:        clientSideApply(version, s.name, cases.Encode(content)),
		intent:      in,
	}
}

// lastApplied returns the manifest in an object's last-applied annotation, which may be empty.
func lastApplied(obj cases.Doc) manifest {
	annotations, _ := obj.Get("metadata.annotations").(map[string]any)
	literal, _ := annotations[corev1.LastAppliedConfigAnnotation].(string)
	content, _ := cases.Parse(literal).(map[string]any)
	return manifest{version: path.Base(cases.Doc(content).Text("apiVersion")), content: content}
}

func (g *generator) serverSideApply(a *api, s *sample, version string, by applier) write {
	last := s.applied[by]
	content := g.manifest(a, by.root, last, style{version: version})

	in := intent{version: version, sent: a.facts(content, version), released: map[place]bool{}}
	in.replaced = placesOf(in.sent, atomicList)
	for at := range a.facts(last.content, last.version) {
		in.released[at] = !in.sent.has(at)
	}
	// Whoever has applied an atomic list gives up all that is in it.
	for _, at := range placesOf(a.facts(last.content, last.version), atomicList) {
		if !in.sent.has(at) {
			in.replaced = append(in.replaced, at)
		}
	}
	return write{
		description: fmt.Sprintf("server-side apply by %s at %s: %s", by.manager, version, cases.Encode(content)),
		intent:      in,
		send: func(ctx context.Context, server *cases.Installed) error {
			obj, options := server.Manifest(version, s.name, cases.Encode(content)), metav1.ApplyOptions{FieldManager: by.manager, Force: true}
			_, err := server.Client(version, s.name).Apply(ctx, s.name, obj, options, a.subresources(by.root)...)
			if err == nil {
				s.applied[by] = manifest{version, content}
			}
			return err
		},
	}
}

// update edits the object as a version shows it, and writes all of it back.
func (g *generator) update(a *api, s *sample, version, manager string, root *field) write {
	edited := runtime.DeepCopyJSON(s.reads[version])
	in := intent{version: version, replaced: g.edit(edited, root, a.fault, style{version: version})}

	// The sender means only the edit. The rest is what it was shown, right or wrong.
	read := a.facts(s.reads[version], version)
	in.sent = a.facts(edited, version)
	maps.DeleteFunc(in.sent, func(at place, f fact) bool {
		return f.value == read[at].value && !slices.ContainsFunc(in.replaced, at.within)
	})
	return write{
		description: fmt.Sprintf("update of %s by %s at %s replaces %q and sets %v", root.name, manager, version, in.replaced, in.sent),
		intent:      in,
		send: func(ctx context.Context, server *cases.Installed) error {
			// An audit may have put the object's bytes back since the read, which gives them a new resourceVersion.
			live, err := server.Get(ctx, version, s.name)
			if err != nil {
				return err
			}
			live[root.name] = edited[root.name]
			_, err = server.Client(version, s.name).Update(ctx, &unstructured.Unstructured{Object: live},
				metav1.UpdateOptions{FieldManager: manager}, a.subresources(root)...)
			return err
		},
	}
}

func (a *api) subresources(root *field) []string {
	if root == a.status {
		return []string{"status"}
	}
	return nil
}

// placesOf returns the places that belong to fields of some shapes.
func placesOf(all facts, shapes ...shape) []place {
	var places []place
	for at, f := range all {
		if slices.Contains(shapes, f.field.shape) {
			places = append(places, at)
		}
	}
	return places
}
