package checks_test

import (
	"cmp"
	"context"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// scenario is a CRD, with a converter that is a Go function, and one object. It
// needs no API server.
type scenario struct {
	// v2 is the storage version, and has v1's schema unless it is set.
	v1, v2   Fields
	up, down func(Doc)
	// object is what etcd holds, as YAML, at the version storedAt or else at v2.
	object, storedAt string
	// applied is a manifest at v1, owned the fields of a manager at v1, and earlier a snapshot at v2.
	applied, owned, earlier string
	// selectable is a selectable field of v1.
	selectable string
	// want has "SEVERITY REASON PATH" for each finding.
	want []string
}

var (
	sized   = Fields{"size": Int}
	colored = sized.With(Fields{"color": String})
)

const red = `spec: {size: 3, color: red}`

func drop(path string) func(Doc) { return func(d Doc) { d.Delete(path) } }

func restore(path string) func(Doc) { return func(d Doc) { d.Copy(d.Unstash(), path) } }

func stashColor(d Doc) {
	d.Stash()
	d.Delete("spec.color")
}

// run gives each scenario to one check.
func run(t *testing.T, check *checks.Check, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := audit.Input{Kind: checks.NewKind(s.converter(t), true), Checks: []*checks.Check{check}}
			in.Source = s.row(t, in.Kind.Converter)
			if s.earlier != "" {
				in.Kind.Earlier = in.Kind.Converter
				in.Earlier = func(document.Row) (*document.Row, error) {
					return &document.Row{At: map[string]document.Content{"v2": content("v2", s.earlier)}}, nil
				}
			}
			result, err := audit.Run(t.Context(), in)
			if err != nil || len(result.Target.Skipped) > 0 {
				t.Fatalf("the audit is incomplete: %v %v", err, result.Target.Skipped)
			}
			var got []string
			for _, f := range result.Findings {
				got = append(got, strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.Reason, " ", f.Path)))
				if f.Severity != v1alpha1.SeverityInfo && f.Proof == nil {
					t.Errorf("%s has no proof", got[len(got)-1])
				}
			}
			if diff := gocmp.Diff(s.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

var widgets = Case{Name: "unit", Kind: "Widget"}

func content(version, yaml string) document.Content {
	return widgets.Manifest(version, "a", yaml).Object
}

func (s scenario) converter(t *testing.T) *convert.Converter {
	t.Helper()
	release := Release{Versions: []Version{{Name: "v1", Spec: s.v1}, {Name: "v2", Spec: s.v1}}, Convert: UpDown(s.up, s.down)}
	if s.v2 != nil {
		release.Versions[1].Spec = s.v2
	}
	server := httptest.NewTLSServer(release.Convert)
	t.Cleanup(server.Close)
	webhook := &testenv.Webhook{URL: server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	crd := (&Installed{Case: widgets, Webhook: webhook}).CRD(release)
	crd.Status.StoredVersions = slices.Compact([]string{cmp.Or(s.storedAt, "v2"), "v2"})
	if s.selectable != "" {
		crd.Spec.Versions[0].SelectableFields = []apiextensionsv1.SelectableField{{JSONPath: s.selectable}}
	}
	converter, err := convert.New(crd, (&convert.Dialer{}).Webhook(t.Context(), crd.Name, crd.Spec.Conversion))
	if err != nil {
		t.Fatal(err)
	}
	return converter
}

// oneRow is a source with one object.
type oneRow document.Row

func (r oneRow) Each(_ context.Context, visit func(document.Row) error) error {
	return visit(document.Row(r))
}

func (r oneRow) Get(_ context.Context, _ v1alpha1.ObjectReference, version string) (document.Content, error) {
	return r.At[version], nil
}

// row reads the object at each version at which that succeeds.
func (s scenario) row(t *testing.T, converter *convert.Converter) oneRow {
	t.Helper()
	stored := content(cmp.Or(s.storedAt, "v2"), s.object)
	if s.applied != "" {
		Doc(stored).Annotate(corev1.LastAppliedConfigAnnotation, Encode(content("v1", s.applied)))
	}
	row := oneRow{At: map[string]document.Content{}}
	if s.owned != "" {
		row.ManagedFields = []byte(Encode(Parse(`[{manager: gitops, operation: Apply, apiVersion: unit.example.com/v1, fieldsV1: ` + s.owned + `}]`)))
	}
	for _, v := range converter.Versions {
		if view, err := converter.Read(t.Context(), stored, v); err == nil {
			row.At[v.Name] = view
		}
	}
	return row
}
