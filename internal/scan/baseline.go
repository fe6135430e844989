package scan

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/snapshot"
)

// baseline is a snapshot of this cluster.
type baseline struct{ *snapshot.Reader }

func (s *Scanner) openBaseline(ctx context.Context, path string) (*baseline, error) {
	reader, err := snapshot.Open(path)
	if err != nil {
		return nil, err
	}
	ours, err := s.tookPlaceHere(ctx, reader.Manifest)
	if err == nil && !ours {
		err = fmt.Errorf("the snapshot %s is of another cluster: check the kubeconfig and --context", path)
	}
	if err != nil {
		reader.Close()
		return nil, err
	}
	return &baseline{reader}, nil
}

// tookPlaceHere goes by the cluster's ID. Where that may not be read, one CRD
// with the same UID is as good.
func (s *Scanner) tookPlaceHere(ctx context.Context, manifest snapshot.Manifest) (bool, error) {
	id, err := s.client.ID(ctx)
	if err != nil || id != "" && manifest.Cluster != "" {
		return id == manifest.Cluster, err
	}
	for _, kind := range manifest.Kinds {
		crd, err := s.client.CRD(ctx, kind.Name)
		if err != nil && !apierrors.IsNotFound(err) {
			return false, err
		}
		if err == nil && string(crd.UID) == kind.UID {
			return true, nil
		}
	}
	return false, nil
}

func (b *baseline) targets() []v1alpha1.Target {
	targets := make([]v1alpha1.Target, len(b.Kinds))
	for i, kind := range b.Kinds {
		targets[i] = v1alpha1.Target{Group: kind.Group, Kind: kind.Kind}
	}
	return targets
}

// attach gives an audit the saved objects of its CRD, until ctx ends.
func (b *baseline) attach(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, in *audit.Input) ([]v1alpha1.Skip, error) {
	skip := func(because string) []v1alpha1.Skip {
		return []v1alpha1.Skip{{Check: checks.Baseline.Name, Reason: v1alpha1.SkipMissingInput, Because: because}}
	}
	at := slices.IndexFunc(b.Kinds, func(kind snapshot.Kind) bool { return kind.Name == crd.Name })
	if at < 0 {
		return skip("the snapshot does not hold this kind"), nil
	}
	kind := b.Kinds[at]
	if kind.UID != string(crd.UID) {
		return skip("the CRD has been deleted and created again since the snapshot, and its objects with it"), nil
	}
	earlier, err := b.CRD(kind)
	if err != nil {
		return nil, err
	}
	// Only its schemas are needed.
	if in.Kind.Earlier, err = convert.New(earlier, nil); err != nil {
		return nil, err
	}
	rows, err := b.Rows(kind)
	if err != nil {
		return nil, err
	}
	in.Earlier = rows.Find
	// The audit has stopped reading by the time that its context ends, unless it
	// was interrupted, and then a read of a closed cursor only fails.
	context.AfterFunc(ctx, rows.Close)
	return nil, nil
}
