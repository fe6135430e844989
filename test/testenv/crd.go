package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
)

// ApplyCRD creates a CRD or replaces its spec, and returns once the API server
// serves that very revision.
//
// Nothing in a CRD's status tells when that is. So each revision gets a hidden
// printer column with a name of its own, which then shows up in lists.
func (e *Env) ApplyCRD(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	crd = crd.DeepCopy()
	marker := apiextensionsv1.CustomResourceColumnDefinition{
		Name: "Revision-" + rand.String(8), Type: "integer", JSONPath: ".metadata.generation", Priority: 1,
	}
	for i := range crd.Spec.Versions {
		version := &crd.Spec.Versions[i]
		version.AdditionalPrinterColumns = append(version.AdditionalPrinterColumns, marker)
	}
	if err := e.writeCRD(ctx, crd); err != nil {
		return fmt.Errorf("writing CRD %s: %w", crd.Name, err)
	}
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		err := Eventually(ctx, func(ctx context.Context) error {
			if err := e.checkColumn(ctx, crd, version.Name, marker.Name); err != nil {
				return err
			}
			return e.checkDiscovery(ctx, crd, version.Name)
		})
		if err != nil {
			return fmt.Errorf("waiting for CRD %s at %s: %w", crd.Name, version.Name, err)
		}
	}
	return nil
}

func (e *Env) writeCRD(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	client := e.Extensions.ApiextensionsV1().CustomResourceDefinitions()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := client.Get(ctx, crd.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = client.Create(ctx, crd, metav1.CreateOptions{})
			return err
		}
		if err != nil {
			return err
		}
		live.Spec = crd.Spec
		_, err = client.Update(ctx, live, metav1.UpdateOptions{})
		return err
	})
}

func (e *Env) checkColumn(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, version, column string) error {
	// An empty namespace and a limit let the list succeed whatever the webhook does.
	data, err := e.Clientset.Discovery().RESTClient().Get().
		AbsPath("/apis", crd.Spec.Group, version).
		NamespaceIfScoped("kube-public", crd.Spec.Scope == apiextensionsv1.NamespaceScoped).
		Resource(crd.Spec.Names.Plural).
		Param("limit", "1").
		SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").
		DoRaw(ctx)
	if err != nil {
		return err
	}
	var table metav1.Table
	if err := json.Unmarshal(data, &table); err != nil {
		return err
	}
	if !slices.ContainsFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Name == column }) {
		return fmt.Errorf("lists lack the column %s", column)
	}
	return nil
}

// checkDiscovery succeeds when kubectl can find the resource.
func (e *Env) checkDiscovery(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, version string) error {
	data, err := e.Clientset.Discovery().RESTClient().Get().AbsPath("/apis").SetHeader("Accept", discovery.AcceptV2).DoRaw(ctx)
	if err != nil {
		return err
	}
	var groups apidiscoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(data, &groups); err != nil {
		return err
	}
	_, resources, _ := discovery.SplitGroupsAndResources(groups)
	list := resources[schema.GroupVersion{Group: crd.Spec.Group, Version: version}]
	if list == nil || !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural }) {
		return errors.New("discovery does not list it")
	}
	return nil
}
