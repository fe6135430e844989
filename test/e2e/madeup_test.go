package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// watchObjects shows a function each object that the auditor has the webhook convert.
func watchObjects(in *Installed, watch func(Doc)) {
	var mu sync.Mutex
	watched := testenv.Converter(func(obj map[string]any, from, to string) error {
		mu.Lock()
		defer mu.Unlock()
		watch(obj)
		return in.Release.Convert(obj, from, to)
	})
	in.Webhook.Swap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fromAPIServer(r) {
			in.Release.Convert.ServeHTTP(w, r)
		} else {
			watched.ServeHTTP(w, r)
		}
	}))
}

// template has about as many fields as a pod template.
func template() Schema {
	leaves := Fields{"mode": Enum("A", "B", "C"), "enabled": Bool, "args": ListOf(String), "limits": MapOf(IntOrString)}
	for i := range 6 {
		leaves[fmt.Sprint("text", i)] = String
	}
	parts, container := Fields{}, Fields{"name": String}
	for i := range 10 {
		container[fmt.Sprint("probe", i)] = Object(leaves.With(Fields{"port": Int}).With(Fields{"http": Object(leaves)})).Requiring("port")
	}
	for i := range 4 {
		parts[fmt.Sprint("containers", i)] = KeyedList("name", container)
	}
	return Object(parts)
}

func TestMadeUpObjectsAreRationed(t *testing.T) {
	t.Parallel()
	templates, dropAll := sized, chain()
	for i := range 5 {
		name := fmt.Sprint("template", i)
		templates, dropAll = templates.With(Fields{name: template()}), chain(dropAll, drop("spec."+name))
	}
	refuseText := func(obj map[string]any, _, _ string) error {
		if strings.Contains(Encode(obj["spec"]), `"text`) {
			return errors.New("no such text")
		}
		return nil
	}
	for name, tc := range map[string]struct {
		release Release
		// infos is the number of traps, and spent whether the budget runs out.
		infos int64
		spent bool
	}{
		"five templates that only one version has": {release: pair(sized, templates, UpDown(nil, dropAll)), infos: 5},
		"five templates that are converted":        {release: twins(templates, nil, nil)},
		"a converter that refuses half the values": {release: pair(templates, templates, refuseText), spent: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := install(t, env, Case{Name: name, Release: tc.release, History: []Step{create("v2", "a", `spec: {size: 1}`)}})
			madeUp := 0
			watchObjects(in, func(d Doc) {
				if Encode(d["spec"]) != `{"size":1}` {
					madeUp++
				}
			})
			start := time.Now()
			report := scanWith(t, in, scan.Request{})
			if least := time.Duration(madeUp-experiment.Burst) * time.Second / experiment.Rate; time.Since(start) < least {
				t.Errorf("%d made-up objects came in under %s", madeUp, least)
			}
			verify(t, in, report)
			coverage := targetOf(t, in, report).Coverage
			t.Logf("%d made-up objects, coverage %+v", madeUp, *coverage)
			if madeUp == 0 || madeUp > experiment.Budget || !tc.spent && madeUp > experiment.Budget/5 {
				t.Errorf("the webhook was sent %d made-up objects", madeUp)
			}
			if report.Summary.Infos != tc.infos || (coverage.FieldsNotExercised > 0) != tc.spent {
				t.Errorf("got %d infos and the coverage %+v", report.Summary.Infos, *coverage)
			}
		})
	}
}

func TestAMadeUpObjectThatCrashesTheWebhook(t *testing.T) {
	t.Parallel()
	spec := colored.With(Fields{"retries": Int, "notes": String, "limits": Object(Fields{"cpu": Int, "memory": Int})})
	for path, fatal := range map[string]func(Doc) bool{
		"spec.retries": func(d Doc) bool { return d.Get("spec.retries") != nil },
		"spec.limits":  func(d Doc) bool { return d.Get("spec.limits") != nil },
		"spec.size":    func(d Doc) bool { return d.Get("spec.size") == nil },
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			crash := func(d Doc) {
				if fatal(d) {
					panic(http.ErrAbortHandler)
				}
			}
			in := install(t, env, Case{Name: path, Release: twins(spec, crash, crash), History: []Step{create("v2", "a", red)}, Want: []Finding{Warning(failed, path)}})
			crashes := 0
			watchObjects(in, func(d Doc) {
				if fatal(d) {
					crashes++
				}
			})
			verifyWithProofs(t, in)
			// Among others, alone, and once more to confirm it.
			if crashes > 3 {
				t.Errorf("the webhook was crashed %d times", crashes)
			}
		})
	}
}

func TestAWebhookThatGoesDownIsSentNoMore(t *testing.T) {
	t.Parallel()
	in := install(t, env, Case{Name: "dies", Release: twins(colored.With(Fields{"retries": Int}), nil, nil), History: []Step{create("v2", "a", red)}})
	down, madeUpSince := false, 0
	watchObjects(in, func(d Doc) {
		if down && Encode(d["spec"]) != `{"color":"red","size":3}` {
			madeUpSince++
		}
		if down = down || d.Get("spec.retries") != nil; down {
			panic(http.ErrAbortHandler)
		}
	})
	verifyGap(t, in, scanWith(t, in, scan.Request{}), "made-up", "probes")
	if madeUpSince > 0 {
		t.Errorf("%d more made-up objects were sent", madeUpSince)
	}
}

func TestWithoutProbesOnlyLiveObjectsAreSent(t *testing.T) {
	t.Parallel()
	folded := Case{
		Name: "folded", Release: pair(Fields{"minutes": Int, "seconds": Int}, Fields{"seconds": Int}, UpDown(func(d Doc) {
			if minutes, ok := d.Delete("spec.minutes").(int64); ok {
				d.Set("spec.seconds", minutes*60)
			}
		}, nil)),
		History: []Step{Apply("v1", "a", `spec: {minutes: 2}`), serverApply("v1", "b", `spec: {minutes: 3}`)},
	}
	unseen := FrozenBastionStatus()
	unseen.Want = nil
	for _, c := range []Case{folded, unseen, Healthy(), EmptyPodMetadata(), atRiskCase("at risk")} {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			in := install(t, env, c)
			live := map[string]bool{}
			body := func(d Doc) string { return Encode([]any{d["apiVersion"], d["spec"], d["status"]}) }
			for _, v := range c.Release.Versions {
				list, err := env.Dynamic.Resource(in.Resource(v.Name)).List(t.Context(), metav1.ListOptions{})
				must(t, err)
				for _, item := range list.Items {
					live[body(item.Object)] = true
				}
			}
			watchObjects(in, func(d Doc) {
				if !live[body(d)] {
					t.Errorf("the webhook was sent %s", body(d))
				}
			})
			report := scanWith(t, in, scan.Request{NoProbes: true, FieldMap: true})
			verify(t, in, report)
			if coverage := targetOf(t, in, report).Coverage; c.Name == folded.Name && coverage.UndecidedObjects != 2 {
				t.Errorf("the coverage is %+v, want both objects undecided", *coverage)
			}
		})
	}
}

func TestCoverage(t *testing.T) {
	t.Parallel()
	// No value can be made up for the checksum.
	spec := colored.With(Fields{"unused": Int, "checksum": String.Satisfying("self == 'c0ffee'")})
	in := install(t, env, Case{Name: "coverage", Release: twins(spec, nil, nil), History: []Step{
		Apply("v2", "applied", red), create("v2", "created", red),
		create("v2", "anonymous", red), Patch("installer", "v2", "anonymous", `metadata: {managedFields: [{}]}`),
	}})
	want := v1alpha1.Coverage{FieldsExercised: 4, FieldsNotExercised: 1, ObjectsWithoutManifest: 2, ObjectsWithoutRecord: 1}
	if got := *targetOf(t, in, verifyWithProofs(t, in)).Coverage; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	want.FieldsExercised, want.FieldsNotExercised = 2, 3
	if got := *targetOf(t, in, scanWith(t, in, scan.Request{NoProbes: true})).Coverage; got != want {
		t.Errorf("without probes, got %+v, want %+v", got, want)
	}
}
