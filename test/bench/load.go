package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/testenv"
)

const namespaces = 20

// counting returns a release whose webhook counts the objects that it is sent.
func (b *bench) counting(release cases.Release) cases.Release {
	convert := release.Convert
	release.Convert = func(object map[string]any, from, to string) error {
		b.converted.Add(1)
		return convert(object, from, to)
	}
	return release
}

// install installs kinds that share a release and its webhook, as one project's do.
func (b *bench) install(ctx context.Context, release cases.Release, n int) ([]*cases.Installed, error) {
	release = b.counting(release)
	webhook, err := b.env.StartWebhook(release.Convert)
	if err != nil {
		return nil, err
	}
	for i := range namespaces {
		if err := b.env.EnsureNamespace(ctx, fmt.Sprint("team-", i)); err != nil {
			return nil, err
		}
	}
	kinds := make([]*cases.Installed, n)
	installed, err := b.env.Extensions.ApiextensionsV1().CustomResourceDefinitions().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return kinds, inParallel(n, func(i int) error {
		c := cases.Case{Name: fmt.Sprint("bench", len(installed.Items)+i), Kind: "Workload", Release: release}
		kinds[i] = &cases.Installed{Case: c, Env: b.env, Webhook: webhook}
		crds := b.env.Extensions.ApiextensionsV1().CustomResourceDefinitions()
		if _, err := crds.Create(ctx, kinds[i].CRD(release), metav1.CreateOptions{}); err != nil {
			return err
		}
		return testenv.Eventually(ctx, func(ctx context.Context) error {
			_, err := b.env.Dynamic.Resource(c.Resource(release.Versions[0].Name)).List(ctx, metav1.ListOptions{Limit: 1})
			return err
		})
	})
}

// create makes an object. With applied, it sends just what kubectl's client-side
// apply does, without starting a process for each.
func create(ctx context.Context, kind *cases.Installed, i int, version string, spec cases.Doc, applied bool) error {
	name := fmt.Sprintf("team-%d/workload-%d", i%namespaces, i)
	object := kind.Manifest(version, name, "{}")
	object.Object["spec"] = map[string]any(spec)
	object.SetLabels(map[string]string{"app": fmt.Sprint("app-", i%97)})
	manager := "installer"
	if applied {
		manager = "kubectl-client-side-apply"
		object.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: cases.Encode(object.Object) + "\n"})
	}
	_, err := kind.Client(version, name).Create(ctx, &unstructured.Unstructured{Object: object.Object}, metav1.CreateOptions{FieldManager: manager})
	return err
}

func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(32)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// createCRD creates a CRD with the annotation that kubectl would leave on it.
func (b *bench) createCRD(ctx context.Context, c cases.Case, release cases.Release) error {
	crd := (&cases.Installed{Case: c}).CRD(release)
	crd.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: cases.Encode(crd)}
	_, err := b.env.Extensions.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{})
	return err
}
