// Package document holds custom resources as plain JSON trees, and reads and
// writes them quickly.
//
// A tree is never changed once it has been handed on, so trees share subtrees
// freely. Code that needs another tree copies the part that it changes.
package document

import (
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/convaudit/convaudit/api/v1alpha1"
)

// Content is a resource without its managedFields. Its values have the types
// that the API server decodes to: nil, bool, int64, float64, string, []any
// and map[string]any.
type Content map[string]any

// Metadata returns the resource's metadata, or nil.
func (c Content) Metadata() map[string]any {
	m, _ := c["metadata"].(map[string]any)
	return m
}

// Meta returns a string field of the metadata, such as "uid".
func (c Content) Meta(field string) string {
	s, _ := c.Metadata()[field].(string)
	return s
}

// Generation returns metadata.generation.
func (c Content) Generation() int64 {
	n, _ := c.Metadata()["generation"].(int64)
	return n
}

// Annotations returns metadata.annotations, or nil.
func (c Content) Annotations() map[string]any {
	m, _ := c.Metadata()["annotations"].(map[string]any)
	return m
}

// Labels returns metadata.labels, or nil.
func (c Content) Labels() map[string]any {
	m, _ := c.Metadata()["labels"].(map[string]any)
	return m
}

// Reference names the resource.
func (c Content) Reference() v1alpha1.ObjectReference {
	return v1alpha1.ObjectReference{Namespace: c.Meta("namespace"), Name: c.Meta("name")}
}

// Group returns the group part of apiVersion.
func (c Content) Group() string {
	apiVersion, _ := c["apiVersion"].(string)
	group, _, _ := strings.Cut(apiVersion, "/")
	return group
}

// Version returns the version part of apiVersion.
func (c Content) Version() string {
	apiVersion, _ := c["apiVersion"].(string)
	return VersionOf(apiVersion)
}

// VersionOf returns the version part of an apiVersion.
func VersionOf(apiVersion string) string {
	return apiVersion[strings.LastIndexByte(apiVersion, '/')+1:]
}

// With returns a copy in which a top-level field has another value.
func (c Content) With(field string, value any) Content {
	out := make(Content, len(c)+1)
	maps.Copy(out, c)
	out[field] = value
	return out
}

// WithMeta returns a copy in which a field of the metadata has another value.
func (c Content) WithMeta(field string, value any) Content {
	return c.With("metadata", map[string]any(Content(c.Metadata()).With(field, value)))
}

// Naming returns a copy with the apiVersion, kind, name and namespace of another resource.
func (c Content) Naming(other Content) Content {
	c = c.With("apiVersion", other["apiVersion"]).With("kind", other["kind"]).WithMeta("name", other.Meta("name"))
	if namespace := other.Meta("namespace"); namespace != "" {
		return c.WithMeta("namespace", namespace)
	}
	return c
}

// Row is one object at one moment, as each version shows it.
type Row struct {
	// Key orders rows as the API server's storage does.
	Key string `json:"key"`
	// At is keyed by version, and lacks those that could not be read.
	At map[string]Content `json:"versions"`
	// ManagedFields is metadata.managedFields, which all versions share.
	ManagedFields jsontext.Value `json:"managedFields,omitempty"`
	// Size estimates the bytes of JSON behind the row.
	Size int `json:"-"`
}

// Any returns the object at one of its versions, for its metadata.
func (r Row) Any() Content {
	var last string
	for version := range r.At {
		last = max(last, version)
	}
	return r.At[last]
}

// Key returns the storage key of an object. Storage orders by this string and
// not by namespace and name, so "a-b/x" comes before "a/x".
func Key(ref v1alpha1.ObjectReference) string { return ref.String() }
