package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/scan"
)

func TestPrintAuditManifests(t *testing.T) {
	kind := func(group, kind string) scan.Kind {
		return scan.Kind{Group: group, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: strings.ToLower(kind) + "s"}}
	}
	kinds := []scan.Kind{kind("b.io", "Widget"), kind("b.io", "Gadget"), kind("a.io", "Widget"), kind("a.io", "Vault"), kind("shared.b.io", "Gizmo")}
	kinds[4].SharedGroup = true
	targets := []v1alpha1.Target{{Group: "*.b.io", Kind: "*"}, {Group: "a.io", Kind: "Widget"}}
	const want = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    convaudit.io/aggregate-to-auditor: "true"
  name: convaudit-audit-things
rules:
- apiGroups:
  - a.io
  resources:
  - widgets
  verbs:
  - get
  - list
- apiGroups:
  - b.io
  resources:
  - '*'
  verbs:
  - get
  - list
- apiGroups:
  - shared.b.io
  resources:
  - gizmos
  verbs:
  - get
  - list
---
apiVersion: convaudit.io/v1alpha1
kind: ConversionAudit
metadata:
  name: things
spec:
  interval: 30m0s
  targets:
  - group: '*.b.io'
    kind: '*'
  - group: a.io
    kind: Widget
`
	var got strings.Builder
	flags := initFlags{name: "things", interval: 30 * time.Minute}
	if err := printManifests(&got, flags.manifests(targets, scan.Select(kinds, targets))); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAuditNamesAreValidAndDistinct(t *testing.T) {
	a, b := v1alpha1.Target{Group: "a.io", Kind: "Widget"}, v1alpha1.Target{Group: "b.io", Kind: "Widget"}
	all, long := v1alpha1.Target{Group: "*.a.io", Kind: "*"}, v1alpha1.Target{Group: strings.Repeat("long.", 49) + "io", Kind: "Widget"}
	seen := map[string]bool{}
	for _, targets := range [][]v1alpha1.Target{{a}, {b}, {all}, {long}, {a, b}, {a, long}, {everyCRD}, {everyCRD, a}} {
		name := auditName(targets)
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 || seen[name] {
			t.Errorf("%v: the name %q is taken or invalid: %v", targets, name, problems)
		}
		seen[name] = true
	}
	if ab, ba := auditName([]v1alpha1.Target{a, b}), auditName([]v1alpha1.Target{b, a}); ab != ba {
		t.Errorf("the order of targets changes the name from %q to %q", ab, ba)
	}
}

// Running init again must update what an earlier release printed, and not add a second audit.
func TestAuditNamesAreStable(t *testing.T) {
	group, kind := v1alpha1.Target{Group: "*.a.io", Kind: "*"}, v1alpha1.Target{Group: "b.io", Kind: "Widget"}
	got := []string{auditName([]v1alpha1.Target{group}), auditName([]v1alpha1.Target{kind}), auditName([]v1alpha1.Target{kind, group})}
	if diff := cmp.Diff([]string{"a.io", "widget.b.io", "a-a051e1d0"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAKindAndAGroupOfOneNameGetTwoAudits(t *testing.T) {
	installed := []scan.Kind{
		{Group: "a.io", Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Network"}},
		{Group: "network.a.io", Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Route"}},
	}
	kind, suffix := []v1alpha1.Target{{Group: "a.io", Kind: "Network"}}, []v1alpha1.Target{{Group: "*.network.a.io", Kind: "*"}}
	// The first may have been printed before the other CRD was installed.
	names := sets.New(unambiguousName(kind, installed[:1]), unambiguousName(kind, installed), unambiguousName(suffix, installed))
	if names.Len() != 3 || !names.Has("network.a.io") {
		t.Errorf("want network.a.io and two other names, got %v", sets.List(names))
	}
}
