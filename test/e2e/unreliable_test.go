package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// failures are the ways in which a webhook fails a whole request.
var failures = map[string]http.Handler{
	"500":  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "sick", http.StatusInternalServerError) }),
	"drop": http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	"rejection": testenv.Converter(func(map[string]any, string, string) error {
		return errors.New("sick")
	}),
}

// failWhen has the webhook fail those of the auditor's requests whose numbers it
// picks. It returns the number of failures.
func failWhen(in *Installed, failure http.Handler, pick func(request int64) bool) *atomic.Int64 {
	var requests, failed atomic.Int64
	in.Webhook.Swap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !fromAPIServer(r) && pick(requests.Add(1)) {
			failed.Add(1)
			failure.ServeHTTP(w, r)
		} else {
			in.Release.Convert.ServeHTTP(w, r)
		}
	}))
	return &failed
}

func TestAWebhookThatStartsToFailIsNeverClean(t *testing.T) {
	t.Parallel()
	scanner, err := scan.New(env.Config, scan.Options{})
	must(t, err)
	type command func(*Installed) (*audit.Report, error)
	scanning := func(names ...string) command {
		return func(in *Installed) (*audit.Report, error) {
			return scanner.Scan(t.Context(), scan.Request{Targets: []v1alpha1.Target{in.Target()}, Checks: names})
		}
	}
	commands := map[string]command{"all checks": scanning(), "recover": func(in *Installed) (*audit.Report, error) {
		_, report, err := scanner.Recover(t.Context(), scan.Request{Targets: []v1alpha1.Target{in.Target()}})
		return report, err
	}}
	for _, name := range checks.Names() {
		if name != checks.Baseline.Name {
			commands[name] = scanning(name)
		}
	}
	for how, failure := range failures {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			in := install(t, env, FrozenBastionStatus())
			for name, command := range commands {
				// Every number up to a dozen, and then ever larger steps, until the audit is over first.
				for after := int64(0); ; after += 1 + after/12*2 {
					failed := failWhen(in, failure, func(request int64) bool { return request > after })
					report, err := command(in)
					must(t, err)
					if failed.Load() == 0 {
						if after == 0 {
							t.Errorf("%s makes no request", name)
						}
						break
					}
					// A webhook that has never converted anything is taken at its word.
					blamed := how == "rejection" && after == 0
					if report.Complete && (!blamed || report.Summary.Errors == 0) {
						t.Errorf("%s is complete though the webhook fails after %d requests", name, after)
					}
					if !blamed {
						verifyHonest(t, in, report)
					}
				}
			}
		})
	}
}

func TestAFlakyWebhookBlamesNoObject(t *testing.T) {
	t.Parallel()
	hued := sized.With(Fields{"hue": String, "finish": Object(Fields{"coats": Int})})
	in := install(t, env, Case{
		Name:    "flaky",
		Release: pair(colored.With(Fields{"finish": hued["finish"]}), hued, Rename("spec.color", "spec.hue")),
		History: []Step{populate("v2", 1000, func(i int) string { return fmt.Sprintf(`spec: {size: %d, hue: red, finish: {coats: 2}}`, i) })},
	})
	var mu sync.Mutex
	dice := rand.New(rand.NewPCG(1, 2))
	for how, failure := range failures {
		failed := failWhen(in, failure, func(int64) bool {
			mu.Lock()
			defer mu.Unlock()
			return dice.IntN(20) == 0
		})
		for range 4 {
			if report := scanWith(t, in, scan.Request{}); len(report.Findings) > 0 {
				t.Errorf("with a %s now and then: %s", how, Describe(report.Findings[0].Finding))
			}
		}
		if failed.Load() == 0 {
			t.Errorf("no request met a %s", how)
		}
	}
}

func TestASlowWebhookIsAudited(t *testing.T) {
	t.Parallel()
	c := atRiskCase("slow")
	c.History = append(c.History, populate("v2", 100, func(int) string { return `spec: {size: 1}` }), List("v1"))
	in := install(t, env, c)
	in.Webhook.Swap(testenv.Converter(func(obj map[string]any, from, to string) error {
		time.Sleep(300 * time.Millisecond)
		return c.Release.Convert(obj, from, to)
	}))
	verify(t, in, scanWith(t, in, scan.Request{}))
}

func TestAnUnconvertibleObjectIsNeverClean(t *testing.T) {
	t.Parallel()
	in := install(t, env, Case{
		Name: "unnamed", Release: twins(colored, nil, panicOnFatal),
		History: []Step{create("v2", "a", red), create("v2", "b", `spec: {color: fatal}`)},
	})
	for _, name := range []string{"validation", "roundtrip", "ownership"} {
		if report := scanWith(t, in, scan.Request{Checks: []string{name}}); report.Complete {
			t.Errorf("%s is complete without an object's view at v1", name)
		}
	}
}

// A read of an object at the version that it is stored at needs no webhook, and says nothing for it.
func TestAWebhookThatIsDownBlamesNoObjectAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	in := install(t, env, Case{
		Name: "down", Release: single(colored),
		History: []Step{create("v1", "a", red), Upgrade(twins(colored, nil, nil)), create("v2", "b", red), List("v2")},
		Want:    []Finding{webhookOutage},
	})
	must(t, in.Webhook.Close())
	report := scanWith(t, in, scan.Request{})
	if verifyHonest(t, in, report); report.Complete || advisesARewrite(report) {
		t.Errorf("the audit is complete, or advises a rewrite: %s", Encode(report))
	}
}
