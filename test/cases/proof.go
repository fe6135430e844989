package cases

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Has fails unless an object has, at a version, the value that want gives as YAML.
func Has(version, object, path, want string) Step {
	return func(ctx context.Context, in *Installed) error {
		obj, err := in.Get(ctx, version, object)
		if err != nil {
			return err
		}
		got, found := obj.Lookup(path)
		if !found {
			return fmt.Errorf("%s at %s has no %s, want %s", object, version, path, want)
		}
		if Encode(got) != Encode(Parse(want)) {
			return fmt.Errorf("%s at %s has %s: %s, want %s", object, version, path, Encode(got), want)
		}
		return nil
	}
}

// Lacks fails if an object has a field at a version.
func Lacks(version, object, path string) Step {
	return func(ctx context.Context, in *Installed) error {
		obj, err := in.Get(ctx, version, object)
		if err != nil {
			return err
		}
		if got, found := obj.Lookup(path); found {
			return fmt.Errorf("%s at %s has %s: %s, want none", object, version, path, Encode(got))
		}
		return nil
	}
}

// List reads the objects of all namespaces at a version.
func List(version string) Step {
	return func(ctx context.Context, in *Installed) error {
		_, err := in.Env.Dynamic.Resource(in.Resource(version)).List(ctx, metav1.ListOptions{Limit: 100_000})
		return err
	}
}

// Refused fails unless step fails with an error that contains text.
func Refused(text string, step Step) Step {
	return func(ctx context.Context, in *Installed) error {
		err := step(ctx, in)
		if err == nil {
			return fmt.Errorf("the request succeeded, want an error with %q", text)
		}
		if !strings.Contains(err.Error(), text) {
			return fmt.Errorf("want an error with %q, got: %w", text, err)
		}
		return nil
	}
}
