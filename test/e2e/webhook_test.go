package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// atRiskCase has a fault that only a working webhook can settle.
func atRiskCase(name string) Case {
	return Case{
		Name: name, Release: pair(sized, colored, UpDown(nil, drop("spec.color"))),
		History: []Step{Apply("v2", "a", red), create("v2", "b", `spec: {size: 1}`)},
		Want:    []Finding{Warning(lost, "spec.color").On("default/a")},
	}
}

func fromAPIServer(r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), "kube-apiserver") }

func TestBrokenWebhook(t *testing.T) {
	t.Parallel()
	convert := Rename("spec.color", "spec.hue")
	release := pair(colored, sized.With(Fields{"hue": String}), convert)
	serve := func(handler http.HandlerFunc) Step {
		return func(_ context.Context, in *Installed) error {
			in.Webhook.Swap(handler)
			return nil
		}
	}
	tamper := func(change func(*apiextensionsv1.ConversionResponse)) Step {
		return serve(func(w http.ResponseWriter, r *http.Request) {
			var review apiextensionsv1.ConversionReview
			if json.NewDecoder(r.Body).Decode(&review) != nil {
				return
			}
			review.Request, review.Response = nil, convert.Respond(review.Request)
			change(review.Response)
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, Encode(review))
		})
	}
	var strayRequests atomic.Int64
	elsewhere, err := env.StartWebhook(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !fromAPIServer(r) {
			strayRequests.Add(1)
		}
		convert.ServeHTTP(w, r)
	}))
	must(t, err)
	t.Cleanup(func() {
		if n := strayRequests.Load(); n > 0 {
			t.Errorf("the auditor followed %d redirects", n)
		}
	})
	trust := func(bundle func(own []byte) []byte) Step {
		return func(ctx context.Context, in *Installed) error {
			crd := in.CRD(release)
			crd.Spec.Conversion.Webhook.ClientConfig.CABundle = bundle(in.Webhook.CABundle)
			return in.Env.ApplyCRD(ctx, crd)
		}
	}

	faults := map[string][]Step{
		"down": {func(_ context.Context, in *Installed) error { return in.Webhook.Close() }},
		"hangs": {serve(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		})},
		"hangs for the auditor": {serve(func(w http.ResponseWriter, r *http.Request) {
			if fromAPIServer(r) {
				convert.ServeHTTP(w, r)
				return
			}
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		})},
		"wrong certificate": {trust(func([]byte) []byte { return elsewhere.CABundle })},
		"redirects": {
			// With both servers trusted, nothing but a refusal to follow keeps the auditor away.
			trust(func(own []byte) []byte { return slices.Concat(own, elsewhere.CABundle) }),
			serve(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP),
		},
		"garbage":         {serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") })},
		"too few objects": {tamper(func(r *apiextensionsv1.ConversionResponse) { r.ConvertedObjects = r.ConvertedObjects[1:] })},
		"wrong uid":       {tamper(func(r *apiextensionsv1.ConversionResponse) { r.UID = "another" })},
		"endless body": {serve(func(w http.ResponseWriter, r *http.Request) {
			if fromAPIServer(r) {
				// The API server sets no limit, and would run out of memory.
				convert.ServeHTTP(w, r)
				return
			}
			_, err := io.WriteString(w, `{"kind": "`)
			for chunk := bytes.Repeat([]byte("x"), 1<<20); err == nil; {
				_, err = w.Write(chunk)
			}
		})},
	}

	onlyForTheAuditor := map[string]bool{"hangs for the auditor": true, "redirects": true, "endless body": true}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			neighbor := install(t, env, atRiskCase("neighbor"))
			broken := install(t, env, Case{
				Name: name, Release: release,
				// Reads alone show that the undeclared field was pruned.
				History: append([]Step{Apply("v2", "a", `spec: {size: 3, hue: red, depth: 7}`), create("v2", "b", `spec: {hue: tan}`), List("v1")}, fault...),
				Want:    []Finding{Error(lost, "spec.depth")},
			})
			if !onlyForTheAuditor[name] {
				broken.Want = append(broken.Want, webhookOutage)
			}
			scanner, err := scan.New(env.Config, scan.Options{})
			must(t, err)
			// The auditor must give up by itself: this deadline would show as Interrupted.
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			report, err := scanner.Scan(ctx, scan.Request{Targets: []v1alpha1.Target{broken.Target(), neighbor.Target()}})
			must(t, err)

			verify(t, neighbor, report)
			verifyFindings(t, broken, report)
			skipped := targetOf(t, broken, report).Skipped
			if report.Complete || !skippedFor(skipped, v1alpha1.SkipWebhookUnavailable) || skippedFor(skipped, v1alpha1.SkipInterrupted) {
				t.Errorf("complete is %t with skips %+v, want checks skipped because the webhook is unavailable", report.Complete, skipped)
			}
		})
	}
}

func skippedFor(skipped []v1alpha1.Skip, reason v1alpha1.SkipReason) bool {
	return slices.ContainsFunc(skipped, func(skip v1alpha1.Skip) bool { return skip.Reason == reason })
}

func TestConverterSwappedBehindAWarmListCache(t *testing.T) {
	swap := func(convert testenv.Converter) Step {
		return func(_ context.Context, in *Installed) error {
			in.Webhook.Swap(convert)
			return nil
		}
	}
	// listed shows what the cache still holds of the color.
	listed := func(want string) Step {
		return func(ctx context.Context, in *Installed) error {
			return testenv.Eventually(ctx, func(ctx context.Context) error {
				list, err := in.Client("v1", "a").List(ctx, metav1.ListOptions{ResourceVersion: "0"})
				if err != nil {
					return err
				}
				if len(list.Items) != 1 || Doc(list.Items[0].Object).Text("spec.color") != want {
					return fmt.Errorf("listed %v, want one object with the color %q", list.Items, want)
				}
				return nil
			})
		}
	}
	sound, forgetful := twins(colored, nil, nil), twins(colored, nil, drop("spec.color"))
	run(t,
		Case{
			Name: "broken since", Release: sound,
			History: []Step{Apply("v2", "a", red), listed("red"), swap(forgetful.Convert), listed("red")},
			Want:    []Finding{Warning(lost, "spec.color")},
			Proof:   wiped("spec.color", "red"),
		},
		Case{
			Name: "mended since", Release: forgetful,
			History: []Step{Apply("v2", "a", red), listed(""), swap(sound.Convert), listed("")},
			Proof:   []Step{survives("v2", "v1", "a")},
		},
		Case{
			Name: "mended since, with a writer that starts from the cache", Release: twins(colored, nil, drop("spec.color")),
			History: []Step{
				create("v1", "a", `spec: {size: 3}`), Patch("person", "v2", "a", red), listed(""), swap(sound.Convert), listed(""),
			},
			Want: []Finding{Warning(stale, "").By("installer")},
		},
	)
}

func TestReportsHoldNoValues(t *testing.T) {
	t.Parallel()
	const marker = "s3cr3t"
	part := Fields{"name": String, "color": String}
	v2 := Fields{"note": String, "mode": String, "parts": KeyedList("name", part), "byName": MapOf(Object(part))}
	forget := chain(drop("spec.note"), inItems("spec.parts", drop("color")), inItems("spec.byName", drop("color")))
	in := install(t, env, Case{
		Name: "values",
		Release: pair(v2.With(Fields{"mode": String.Matching("^(on|off)$")}), v2, func(obj map[string]any, from, to string) error {
			if note := Doc(obj).Text("spec.note"); strings.HasSuffix(note, "refused") {
				return errors.New("cannot convert " + note)
			}
			return UpDown(nil, forget)(obj, from, to)
		}),
		History: []Step{
			Apply("v2", "a", strings.ReplaceAll(`spec: {note: $1, mode: $2, parts: [{name: $3, color: $4}], byName: {$5: {name: box, color: $6}}}`, "$", marker)),
			create("v2", "b", `spec: {note: `+marker+`-refused}`),
		},
		Want: []Finding{
			Warning(lost, "spec.note"), Warning(lost, "spec.parts[*].color"), Warning(lost, "spec.byName.*.color"),
			Warning(invalid, "spec.mode"), Warning(failed, "").On("default/b"),
		},
	})
	report := scanCases(t, env.Config, scan.Options{}, in)
	verifyFindings(t, in, report)
	if text := Encode(report); strings.Contains(text, marker) {
		t.Errorf("the report holds a value: %s", text)
	}
}
