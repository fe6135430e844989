package checks

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/convaudit/convaudit/internal/audit/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// settings yields objects in which to try a field: the object as it is; with
// nothing else, which unmasks a field that yields to its successor; with all of
// the field's siblings; and with each choice of the switches around it.
func settings(at *convert.Version, base probeBase, node *schema.Node) iter.Seq[probeBase] {
	return func(yield func(probeBase) bool) {
		if !yield(base) {
			return
		}
		// The first setting has shown what the annotations do, and they are large.
		object := withoutAnnotations(withoutAnnotations(base.content, base.stash), []string{corev1.LastAppliedConfigAnnotation})
		others := []document.Content{sample.Skeleton(object, at.Schema), withSiblings(at, object, node)}
		for _, other := range append(others, withSwitches(at, object, node)...) {
			if !yield(probeBase{content: other}) {
				return
			}
		}
	}
}

func withSiblings(at *convert.Version, object document.Content, node *schema.Node) document.Content {
	for _, sibling := range node.Parent.Children() {
		if sibling == node || !sibling.Leaf() {
			continue
		}
		if values := sample.Values(at, sibling); len(values) > 0 {
			object = withField(at, object, sibling, values[0])
		}
	}
	return object
}

// withSwitches sets, one at a time, the enums and booleans nearest to a field.
func withSwitches(at *convert.Version, object document.Content, node *schema.Node) []document.Content {
	const most, levels = 8, 3
	var switched []document.Content
	for child, level := node, 0; child.Parent != nil && level < levels; child, level = child.Parent, level+1 {
		for _, sibling := range child.Parent.Children() {
			if sibling == child {
				continue
			}
			if sibling.Type == "boolean" {
				switched = append(switched, withField(at, object, sibling, true))
			}
			for _, member := range sibling.Constraints().Enum {
				switched = append(switched, withField(at, object, sibling, member.Object))
			}
		}
	}
	return switched[:min(len(switched), most)]
}

func withField(at *convert.Version, object document.Content, field *schema.Node, value any) document.Content {
	object, path := sample.Reach(at, object, field)
	return path.Set(object, value)
}
