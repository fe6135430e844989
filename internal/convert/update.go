package convert

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convaudit/convaudit/internal/document"
)

// strategy is the server's rule for what a kind of request may change.
type strategy interface {
	PrepareForUpdate(ctx context.Context, obj, old runtime.Object)
	GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set
}

// newStrategies returns those of an update and of a status update. They get no
// validators, since nothing asks them to validate.
func newStrategies(kind runtimeschema.GroupVersionKind, statusSubresource bool) (update, status strategy) {
	var subresource *apiextensions.CustomResourceSubresourceStatus
	if statusSubresource {
		subresource = &apiextensions.CustomResourceSubresourceStatus{}
	}
	main := customresource.NewStrategy(nil, true, kind, nil, nil, nil, subresource, nil, nil)
	return main, customresource.NewStatusStrategy(main)
}

// Update returns what is stored when a client that has read live at a version
// writes sent in its place.
func (c *Converter) Update(ctx context.Context, live, sent document.Content, at *Version) (document.Content, error) {
	return c.replace(ctx, at.update, live, sent, at)
}

// UpdateStatus is Update through the status subresource.
func (c *Converter) UpdateStatus(ctx context.Context, live, sent document.Content, at *Version) (document.Content, error) {
	return c.replace(ctx, at.updateStatus, live, sent, at)
}

func (c *Converter) replace(ctx context.Context, rule strategy, live, sent document.Content, at *Version) (document.Content, error) {
	// A strategy changes the top level and the metadata in place.
	next := &unstructured.Unstructured{Object: at.Default(at.Prune(sent)).WithMeta("generation", live.Generation())}
	rule.PrepareForUpdate(ctx, next, &unstructured.Unstructured{Object: live})
	return c.Store(ctx, next.Object)
}
