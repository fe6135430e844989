// Package convert replays the API server's read and write path in memory:
// pruning, defaulting, the strategies of update and status update, server-side
// apply, the CRD's own conversion webhook, and validation. It uses the server's
// code for each step, and stores nothing.
package convert

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"github.com/convaudit/convaudit/internal/document"
)

// Converter moves the objects of one CRD between its versions. It is safe for
// concurrent use, and never changes its arguments.
type Converter struct {
	CRD *apiextensionsv1.CustomResourceDefinition
	// Versions are all of the CRD's versions, served or not.
	Versions []*Version
	Storage  *Version

	webhook *Webhook
	// admit and madeUp are set by Guarded and ForMadeUp.
	admit  func(context.Context) error
	madeUp bool
	// types describes the versions to server-side apply.
	types func() (managedfields.TypeConverter, error)
}

// New returns the converter of a CRD. The webhook is nil for strategy None.
func New(crd *apiextensionsv1.CustomResourceDefinition, webhook *Webhook) (*Converter, error) {
	c := &Converter{CRD: crd, webhook: webhook, admit: func(context.Context) error { return nil }}
	c.types = sync.OnceValues(func() (managedfields.TypeConverter, error) { return newTypeConverter(crd) })
	for i := range crd.Spec.Versions {
		version, err := newVersion(crd, &crd.Spec.Versions[i])
		if err != nil {
			return nil, fmt.Errorf("version %s of %s: %w", crd.Spec.Versions[i].Name, crd.Name, err)
		}
		c.Versions = append(c.Versions, version)
		if crd.Spec.Versions[i].Storage {
			c.Storage = version
		}
	}
	if c.Storage == nil {
		return nil, fmt.Errorf("%s has no storage version", crd.Name)
	}
	return c, nil
}

// Version returns the version of that name, or nil.
func (c *Converter) Version(name string) *Version {
	for _, v := range c.Versions {
		if v.Name == name {
			return v
		}
	}
	return nil
}

// HasWebhook reports whether conversion is more than a change of apiVersion.
func (c *Converter) HasWebhook() bool { return c.webhook != nil }

// Unavailable returns the *UnavailableError for which some call to the webhook
// has gone without an answer, or nil.
func (c *Converter) Unavailable() error {
	if c.webhook == nil {
		return nil
	}
	c.webhook.mu.Lock()
	defer c.webhook.mu.Unlock()
	return cmp.Or(c.webhook.err, c.webhook.missed)
}

// Abandon ends the calls to the webhook, for a cause that was found out elsewhere.
func (c *Converter) Abandon(cause error) { _ = c.webhook.giveUp(cause) }

// Convert returns an object at another version, before that version prunes
// it. Like Read, Write and Store, it fails with a *RejectedError when the
// fault is this object's, and with an *UnavailableError when it is not.
func (c *Converter) Convert(ctx context.Context, object document.Content, to *Version) (document.Content, error) {
	if c.webhook == nil || object.Version() == to.Name {
		return object.With("apiVersion", to.APIVersion), nil
	}
	if c.madeUp {
		return c.webhook.convertMadeUp(ctx, object, to.APIVersion, c.admit)
	}
	if err := c.admit(ctx); err != nil {
		return nil, err
	}
	return c.webhook.convert(ctx, object, to.APIVersion)
}

// Read returns what a client sees at a version of an object in etcd, where it
// may lie at any version.
func (c *Converter) Read(ctx context.Context, stored document.Content, at *Version) (document.Content, error) {
	if stored.Version() == at.Name {
		return stored, nil
	}
	// Only the stored version's defaults are applied on a read.
	out, err := c.Convert(ctx, stored, at)
	if err != nil {
		return nil, err
	}
	return at.Prune(out), nil
}

// Write returns what is stored when a client writes a whole object, status and
// all, at a version. Like the other writes, it does not validate.
func (c *Converter) Write(ctx context.Context, object document.Content, at *Version) (document.Content, error) {
	return c.Store(ctx, at.Default(at.Prune(object)))
}

// Store is the last step of every write, for an object that its own version has
// already pruned and defaulted. It is all that a migration does.
func (c *Converter) Store(ctx context.Context, admitted document.Content) (document.Content, error) {
	if admitted.Version() == c.Storage.Name {
		return admitted, nil
	}
	out, err := c.Convert(ctx, admitted, c.Storage)
	if err != nil {
		return nil, err
	}
	return c.Storage.Default(c.Storage.Prune(out)), nil
}
