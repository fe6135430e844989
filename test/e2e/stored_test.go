package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

// storedAt fails unless etcd holds an object of the namespace default at a version.
func storedAt(version, object string) Step {
	return func(ctx context.Context, in *Installed) error {
		stored, err := in.Env.Stored(ctx, in.Group()+"/"+in.Plural()+"/default/"+object)
		if err == nil && !strings.Contains(string(stored), `{"apiVersion":"`+in.Group()+"/"+version+`"`) {
			return fmt.Errorf("%s is not stored at %s: %s", object, version, stored)
		}
		return err
	}
}

// advisesARewrite reports whether any remedy tells the user to store the objects anew.
func advisesARewrite(report *audit.Report) bool {
	return slices.ContainsFunc(report.Findings, func(f audit.Finding) bool { return strings.Contains(f.Remedy, "Rewrite") })
}

func TestStoredAtTheOldVersion(t *testing.T) {
	t.Parallel()
	toSeconds := chain(move("spec.millis", "spec.seconds"), rewrite("spec.seconds", func(n int64) any { return n / 1000 }))
	toMillis := chain(move("spec.seconds", "spec.millis"), rewrite("spec.millis", func(n int64) any { return n * 1000 }))
	millis, seconds := Fields{"millis": Int}, Fields{"seconds": Int}
	hued := sized.With(Fields{"hue": String})
	// destroyed shows that a label, written at either version, takes a value away.
	destroyed := func(writer, path, value string) []Step {
		return []Step{storedAt("v1", "a"), Has("v1", "a", path, value), Touch("controller", writer, "a"), storedAt("v2", "a"), Lacks("v1", "a", path)}
	}
	table := forEachWriter(func(write writer) []Case {
		upgraded := func(name string, v1 Fields, content string, to Release) Case {
			return Case{Name: name, Release: single(v1), History: []Step{write("v1", "a", content), Upgrade(to)}}
		}
		none := upgraded("strategy None prunes a field", colored, red, pair(colored, sized, nil))
		none.Want, none.Proof = []Finding{Error(lost, "spec.color").On("default/a")}, destroyed("v2", "spec.color", "red")

		dropped := upgraded("the webhook drops a field", colored, red, twins(colored, drop("spec.color"), nil))
		dropped.Want, dropped.Proof = none.Want, destroyed("v1", "spec.color", "red")

		coarser := upgraded("a coarser unit", millis, `spec: {millis: 1500}`, pair(millis, seconds, UpDown(toSeconds, toMillis)))
		coarser.History = slices.Insert(coarser.History, 0, write("v1", "exact", `spec: {millis: 2000}`))
		coarser.Want = []Finding{Error(changed, "spec.millis").On("default/a")}
		coarser.Proof = []Step{Has("v1", "a", "spec.millis", "1500"), Touch("controller", "v2", "a"), Has("v1", "a", "spec.millis", "1000")}

		label := upgraded("the webhook drops a label", colored, `{metadata: {labels: {team: blue}}, spec: {size: 1}}`, twins(colored, drop("metadata.labels.team"), nil))
		label.Want, label.Proof = []Finding{Error(lost, "metadata.labels.*")}, destroyed("v2", "metadata.labels.team", "blue")

		zero := upgraded("a new default replaces false", Fields{"tls": Bool}, `spec: {tls: false}`, pair(Fields{"tls": Bool}, Fields{"tls": Bool.Defaulting(true)}, UpDown(rewriteFalse, nil)))
		zero.Want, zero.Proof = []Finding{Error(changed, "spec.tls")}, []Step{Has("v1", "a", "spec.tls", "false"), Touch("controller", "v1", "a"), Has("v1", "a", "spec.tls", "true")}

		oneWay := upgraded("the webhook drops a field on the way back", colored, red, twins(colored, nil, drop("spec.color")))
		oneWay.Want = none.Want
		oneWay.Proof = []Step{Touch("controller", "v1", "a"), Has("v2", "a", "spec.color", "red"), Touch("controller", "v1", "a"), Lacks("v2", "a", "spec.color")}

		renamed := upgraded("healthy: renamed", colored, red, pair(colored, hued, Rename("spec.color", "spec.hue")))
		stashed := upgraded("healthy: stashed", colored, red, pair(colored, sized, UpDown(chain(Doc.Stash, drop("spec.color")), restore("spec.color"))))
		added := upgraded("healthy: a newer field is stashed", sized, `spec: {size: 3}`, pair(sized, colored, UpDown(restore("spec.color"), chain(Doc.Stash, drop("spec.color")))))
		healthy := []Case{renamed, stashed, added}
		for i := range healthy {
			healthy[i].Proof = []Step{storedAt("v1", "a"), survives("v1", "v2", "a"), storedAt("v2", "a")}
		}
		return append(healthy, none, dropped, oneWay, coarser, label, zero)
	})
	three := func(storage string, versions ...Version) Release {
		return Release{Storage: storage, Versions: versions, Convert: ladder(UpDown(nil, nil), UpDown(drop("spec.color"), nil))}
	}
	v1, v2, v3 := Version{Name: "v1", Spec: colored}, Version{Name: "v2", Spec: colored}, Version{Name: "v3", Spec: sized}
	table = append(table, Case{
		Name: "objects at each of three versions", Release: three("v1", v1, v2, v3),
		History: []Step{
			create("v1", "a", red), Upgrade(three("v2", v1, v2, v3)), create("v2", "b", red), Upgrade(three("v3", v1, v2, v3)), create("v3", "c", `spec: {size: 1}`),
		},
		Want:  []Finding{Error(lost, "spec.color").On("default/a", "default/b")},
		Proof: []Step{storedAt("v1", "a"), storedAt("v2", "b"), Touch("controller", "v2", "b"), Lacks("v2", "b", "spec.color")},
	})

	for _, c := range table {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			in := install(t, env, c)
			report := verifyWithProofs(t, in)
			if got, want := advisesARewrite(report), len(c.Want) == 0; got != want {
				t.Errorf("a rewrite is advised: %t, want %t", got, want)
			}
			if len(c.Want) > 0 && !strings.Contains(c.Name, "way back") {
				if message := report.Findings[0].Message; !strings.Contains(message, "at risk") {
					t.Errorf("the value is not said to be at risk: %s", message)
				}
				verify(t, in, scanWith(t, in, scan.Request{Checks: []string{"storage"}}))
			}
			must(t, in.Do(t.Context(), in.Proof...))
		})
	}
}

func TestNoRewriteIsAdvisedUnseen(t *testing.T) {
	t.Parallel()
	lossy := pair(colored, sized, nil)
	in := install(t, env, Case{
		Name: "unseen", Release: single(colored),
		History: []Step{create("v1", "a", red), create("v1", "elsewhere/b", `spec: {size: 1}`), Upgrade(lossy)},
	})
	if advisesARewrite(scanWith(t, in, scan.Request{Namespaces: []string{"elsewhere"}})) {
		t.Error("a rewrite is advised on the strength of one namespace")
	}
	lossy.Versions[0].Unserved = true
	must(t, in.Do(t.Context(), Upgrade(lossy)))
	if advisesARewrite(scanWith(t, in, scan.Request{})) {
		t.Error("a rewrite is advised though the old version cannot be read")
	}
}

// The list at v1 has the color from an earlier converter, as if the object were stored there.
func TestAStaleListIsNoStoredVersion(t *testing.T) {
	t.Parallel()
	in := install(t, env, Case{
		Name: "stale", Release: single(colored),
		History: []Step{Upgrade(twins(colored, nil, nil)), create("v2", "a", red), List("v1")},
		Want:    []Finding{Warning(lost, "spec.color")},
	})
	in.Webhook.Swap(UpDown(nil, drop("spec.color")))
	if !advisesARewrite(verifyWithProofs(t, in)) {
		t.Error("the object is taken to be stored at v1")
	}
}

func TestStoredVersionsTrimmedByHand(t *testing.T) {
	trimmed := func(name string, release Release) Case {
		return Case{
			Name: name, Release: single(colored), History: []Step{create("v1", "a", red), Upgrade(release), markMigrated},
			Want:  []Finding{Error(lost, "spec.color")},
			Proof: []Step{Has("v1", "a", "spec.color", "red"), Touch("controller", "v2", "a"), Lacks("v1", "a", "spec.color")},
		}
	}
	run(t, trimmed("strategy None", pair(colored, sized, nil)), trimmed("a webhook", pair(colored, sized, UpDown(drop("spec.color"), nil))))
}

func TestAnOldObjectAfterItsMigration(t *testing.T) {
	undoing := pair(sized, colored, UpDown(restore("spec.size"), chain(Doc.Stash, drop("spec.color"))))
	run(t, Case{
		Name: "a stash will undo its edits", Release: single(sized), History: []Step{create("v1", "a", `spec: {size: 3}`), Upgrade(undoing)},
		Want:  []Finding{Error(ignored, "spec.size")},
		Proof: []Step{Touch("person", "v1", "a"), Patch("person", "v1", "a", `spec: {size: 9}`), Has("v1", "a", "spec.size", "3")},
	}, Case{
		Name: "healthy: the field that conversion drops was removed on purpose", Release: single(colored),
		History: []Step{Apply("v1", "a", red), Patch("person", "v1", "a", `spec: {color: null}`), Upgrade(pair(colored, sized, UpDown(drop("spec.color"), nil)))},
	})
}

// The webhook is replaced and the CRD is not, so the lists are an earlier converter's.
func TestAnOldObjectBehindAStaleList(t *testing.T) {
	t.Parallel()
	sound, forgetful := twins(colored, nil, nil), twins(colored, drop("spec.color"), nil)
	swapped := func(t *testing.T, from, to Release, want ...Finding) *Installed {
		in := install(t, env, Case{Name: "swapped", Release: single(colored), History: []Step{create("v1", "a", red), Upgrade(from)}, Want: want})
		scanWith(t, in, scan.Request{})
		in.Webhook.Swap(to.Convert)
		if report := verifyWithProofs(t, in); advisesARewrite(report) {
			t.Errorf("a rewrite is advised: %s", Encode(report))
		}
		return in
	}
	t.Run("broken since", func(t *testing.T) {
		t.Parallel()
		in := swapped(t, sound, forgetful, Error(lost, "spec.color"))
		must(t, in.Do(t.Context(), Touch("controller", "v2", "a"), Lacks("v1", "a", "spec.color")))
	})
	t.Run("mended since", func(t *testing.T) {
		t.Parallel()
		// The proof is the patch that loses the color.
		in := swapped(t, forgetful, sound, Warning(stale, ""))
		must(t, in.Do(t.Context(), Has("v2", "a", "spec.color", "red")))
	})
}
