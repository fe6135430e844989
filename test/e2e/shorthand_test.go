package e2e

import (
	"github.com/convaudit/convaudit/api/v1alpha1"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

const (
	lost     = v1alpha1.ReasonFieldLost
	changed  = v1alpha1.ReasonValueChanged
	moved    = v1alpha1.ReasonValueMoved
	invented = v1alpha1.ReasonValueInvented
	ignored  = v1alpha1.ReasonEditIgnored
	invalid  = v1alpha1.ReasonInvalidAtVersion
	failed   = v1alpha1.ReasonConversionFailed
	stale    = v1alpha1.ReasonStaleVersion
)

// writer is a way to create an object. Each leaves other evidence behind.
type writer func(version, object, content string) Step

var writers = map[string]writer{"client-side": Apply, "server-side": serverApply, "created": create}

func serverApply(version, object, content string) Step {
	return ServerApply("gitops", version, object, content)
}

func create(version, object, content string) Step {
	return Create("installer", version, object, content)
}

// forEachWriter returns the cases that build makes for each of the writers.
func forEachWriter(build func(write writer) []Case) []Case {
	var all []Case
	for name, write := range writers {
		for _, c := range build(write) {
			c.Name += "/" + name
			all = append(all, c)
		}
	}
	return all
}

// single is a release of v1 alone.
func single(spec Fields) Release { return Release{Versions: []Version{{Name: "v1", Spec: spec}}} }

// pair is a release of v1 and v2 that stores v2.
func pair(v1, v2 Fields, convert testenv.Converter) Release {
	status := Fields{"phase": String}
	return Release{Versions: []Version{{Name: "v1", Spec: v1, Status: status}, {Name: "v2", Spec: v2, Status: status}}, Convert: convert}
}

// twins is a pair whose versions have one schema.
func twins(spec Fields, up, down func(Doc)) Release { return pair(spec, spec, UpDown(up, down)) }

func storing(version string, release Release) Release {
	release.Storage = version
	return release
}

func drop(path string) func(Doc) { return func(d Doc) { d.Delete(path) } }

// inItems applies an edit to each item of a list or a map.
func inItems(path string, edit func(Doc)) func(Doc) {
	return func(d Doc) {
		for _, item := range d.Items(path) {
			edit(item)
		}
	}
}

// rewrite replaces the value at path, if it has the type T.
func rewrite[T any](path string, replace func(T) any) func(Doc) {
	return func(d Doc) {
		if value, ok := d.Get(path).(T); ok {
			d.Set(path, replace(value))
		}
	}
}

func move(from, to string) func(Doc) { return func(d Doc) { d.Move(from, to) } }

func chain(edits ...func(Doc)) func(Doc) {
	return func(d Doc) {
		for _, edit := range edits {
			edit(d)
		}
	}
}

// restore brings a field back from the stash.
func restore(path string) func(Doc) { return func(d Doc) { d.Copy(d.Unstash(), path) } }
