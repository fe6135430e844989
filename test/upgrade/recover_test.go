package upgrade

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/internal/recovery"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

// pruneOnce has a schema lack some fields for as long as one write takes.
func pruneOnce(narrow, whole Release) []Step {
	return []Step{Upgrade(narrow), Touch("controller", "v1", "a"), Upgrade(whole)}
}

func TestRecoverRestoresTheOriginal(t *testing.T) {
	t.Parallel()
	route := Fields{"to": String, "endpoint": String, "gateway": String}
	text := release(nil, Fields{"size": Int, "note": String})
	sizeOnly := release(nil, Fields{"size": Int})
	lists := func(item Fields) Release { return release(nil, Fields{"routes": ListOf(Object(item))}) }
	neverRestored := release(UpDown(nil, func(d Doc) {
		d.Stash()
		d.Delete("spec.note")
	}), Fields{"size": Int}, Fields{"size": Int, "note": String})
	statusless := release(nil, Fields{"size": Int})
	statusless.Versions[0].Status = Fields{"other": String}
	truncating := release(UpDown(nil, func(d Doc) {
		if hosts, ok := d.Get("spec.hosts").([]any); ok && len(hosts) > 2 {
			d.Set("spec.hosts", []any{hosts[0], hosts[2]})
		}
	}), Fields{"hosts": ListOf(String)}, Fields{"hosts": ListOf(String)})

	for name, tc := range map[string]struct {
		release  Release
		version  string
		create   []Step
		damage   []Step
		baseline bool
	}{
		"text that a shell would run": {
			release: text, version: "v1", damage: pruneOnce(sizeOnly, text),
			create: []Step{Apply("v1", "a", `spec: {size: 1, note: "it's \"$(exit 9)\" `+"`exit 9`"+` \\n\n; exit 9 \e[2J \u202e %s"}`)},
		},
		"a value too long for an argument": {
			release: text, version: "v1", damage: pruneOnce(sizeOnly, text), baseline: true,
			create: []Step{anonymous("v1", "a", `spec: {size: 1, note: `+strings.Repeat("long", 50000)+`}`)},
		},
		"fields of list items": {
			release: lists(route), version: "v1", damage: pruneOnce(lists(Fields{"to": String}), lists(route)),
			create: []Step{Apply("v1", "a", `spec: {routes: [{to: a, gateway: g}, {to: b}, {to: c, gateway: h}]}`)},
		},
		"a moved value": {
			release: lists(route), version: "v1",
			create: []Step{Apply("v1", "a", `spec: {routes: [{to: a, gateway: g}, {to: b, endpoint: e}]}`)},
			damage: []Step{Patch("controller", "v1", "a", `spec: {routes: [{to: a, gateway: g}, {to: b, gateway: e}]}`)},
		},
		"an item in the middle of a list": {
			release: truncating, version: "v2", damage: []Step{Touch("old", "v1", "a")},
			create: []Step{Apply("v2", "a", `spec: {hosts: [a, b, c]}`)},
		},
		"a value that only a stash has": {
			release: neverRestored, version: "v2", damage: []Step{Touch("old", "v1", "a")},
			create: []Step{ServerApply("gitops", "v2", "a", `spec: {size: 1, note: keep}`)},
		},
		"a status": {
			release: sizeOnly, version: "v1", damage: pruneOnce(statusless, sizeOnly), baseline: true,
			create: []Step{Create("installer", "v1", "a", `spec: {size: 1}`), Patch("controller", "v1", "a", `status: {phase: Ready}`)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := install(t, tc.release, tc.create...)
			body := func() []any {
				object, err := in.Get(t.Context(), tc.version, "a")
				must(t, err)
				return []any{object["spec"], object["status"]}
			}
			original, args := body(), []string{"recover", in.CRDName()}
			if tc.baseline {
				args = append(args, "--baseline", snapshot(t, in))
			}
			do(t, in, tc.damage...)
			if cmp.Equal(original, body()) {
				t.Fatal("the object was not damaged")
			}
			script := convaudit(t, found, args...)
			run(t, 0, script, "sh", "-e")
			if diff := cmp.Diff(original, body()); diff != "" {
				t.Errorf("(-original +restored):\n%s\nscript:\n%s", diff, script)
			}
		})
	}
}

func TestRecoverAtAnotherVersion(t *testing.T) {
	t.Parallel()
	older, newer := Fields{"size": Int, "note": String}, Fields{"size": Int, "comment": String}
	in := install(t, release(nil, older), anonymous("v1", "a", `spec: {size: 1, note: keep}`))
	before := snapshot(t, in)
	mended := release(Rename("spec.note", "spec.comment"), older, newer)
	mended.Versions[0].Unserved = true
	do(t, in, Upgrade(release(UpDown(nil, nil), older, newer)), Touch("migrator", "v2", "a"), Upgrade(mended), Lacks("v2", "a", "spec.comment"))

	run(t, 0, convaudit(t, found, "recover", "--baseline", before), "sh", "-e")
	do(t, in, Has("v2", "a", "spec.comment", "keep"))
}

func TestRecoverSparesLaterEdits(t *testing.T) {
	t.Parallel()
	whole := release(nil, Fields{"size": Int, "note": String})
	in := install(t, whole, Apply("v1", "a", `spec: {size: 1, note: old}`))
	do(t, in, pruneOnce(release(nil, Fields{"size": Int}), whole)...)
	script := convaudit(t, found, "recover", in.CRDName())
	do(t, in, Lacks("v1", "a", "spec.note"), Patch("person", "v1", "a", `spec: {note: new}`))

	run(t, 1, script, "sh", "-e")
	do(t, in, Has("v1", "a", "spec.note", "new"))
	contains(t, convaudit(t, clean, "recover", in.CRDName()), "No lost value")
}

func TestUnrecoverable(t *testing.T) {
	t.Parallel()
	spec, smaller := Fields{"size": Int, "note": String}, Fields{"size": Int}
	for because, c := range map[string]Case{
		"Mend the converter": {
			Release: release(UpDown(nil, nil), spec, smaller), History: []Step{Apply("v1", "a", `spec: {size: 1, note: keep}`)},
		},
		"still has the value": {
			Release: release(nil, spec),
			History: append([]Step{ServerApply("gitops", "v1", "a", `spec: {size: 1, note: keep}`)}, pruneOnce(release(nil, smaller), release(nil, spec))...),
		},
		"not valid": {
			Release: release(nil, spec),
			History: append([]Step{Apply("v1", "a", `spec: {size: 1, note: keep}`)}, pruneOnce(release(nil, smaller), release(nil, smaller.With(Fields{"note": Enum("other")})))...),
		},
	} {
		t.Run(because, func(t *testing.T) {
			t.Parallel()
			plan := decode[recovery.Plan](t, found, "recover", install(t, c.Release, c.History...).CRDName())
			if len(plan.Patches) != 0 || len(plan.Unrecoverable) != 1 || plan.Unrecoverable[0].Path != "spec.note" {
				t.Fatalf("got %+v, want spec.note to be unrecoverable", plan)
			}
			contains(t, plan.Unrecoverable[0].Because, because)
		})
	}
}

// The objects are still stored at v1, where a read shows what conversion drops.
func TestRecoverFromTheOldVersion(t *testing.T) {
	t.Parallel()
	spec := Fields{"size": Int, "note": String, "legacy": String}
	forgetful := release(UpDown(func(d Doc) { d.Delete("spec.note"); d.Delete("spec.legacy") }, nil), spec, Fields{"size": Int, "note": String})
	in := install(t, release(nil, spec),
		Create("installer", "v1", "a", `spec: {size: 1, note: keep}`), Create("installer", "v1", "b", `spec: {note: keep, legacy: rare}`))
	before := snapshot(t, in)
	do(t, in, Upgrade(forgetful))
	atRisk := []Finding{Error(lost, "spec.note").On("default/a", "default/b"), Error(lost, "spec.legacy").On("default/b")}
	expect(t, in, atRisk, "scan", "--baseline", before)

	script := convaudit(t, found, "recover", in.CRDName())
	contains(t, script, "at risk", `Value: "rare"`)
	if strings.Contains(script, "backup") {
		t.Errorf("the script sends the user to a backup:\n%s", script)
	}
	run(t, 0, script, "sh", "-e")
	// A patch of b's note would have destroyed its other value.
	do(t, in, Has("v2", "a", "spec.note", "keep"), Has("v1", "b", "spec", `{note: keep, legacy: rare}`))
}

// The server's cache has neither value at v2, and a patch would start from it.
func TestRecoverBehindAStaleList(t *testing.T) {
	t.Parallel()
	spec := Fields{"size": Int, "note": String}
	in := install(t, release(nil, spec), Create("installer", "v1", "a", `spec: {size: 1, note: keep}`),
		Upgrade(release(UpDown(func(d Doc) { d.Delete("spec.note"); d.Delete("spec.size") }, nil), spec, spec)))
	convaudit(t, found, "scan", in.CRDName())
	in.Webhook.Swap(UpDown(func(d Doc) { d.Delete("spec.size") }, nil))

	script := convaudit(t, found, "recover", in.CRDName())
	contains(t, script, "cache")
	run(t, 0, script, "sh", "-e")
	do(t, in, Has("v1", "a", "spec", `{size: 1, note: keep}`))
}

func TestRecoverOffersNoZeroOrLabelThatWouldNotStay(t *testing.T) {
	t.Parallel()
	flagged := Fields{"size": Int, "public": Bool}
	forgetful := UpDown(func(d Doc) {
		d.Delete("spec.public")
		d.Delete("metadata.labels.tier")
	}, func(d Doc) { d.Delete("metadata.labels.tier") })
	in := install(t, release(forgetful, flagged, Fields{"size": Int}), Apply("v1", "a", `{metadata: {labels: {tier: gold}}, spec: {size: 1, public: false}}`))
	if plan := decode[recovery.Plan](t, found, "recover", in.CRDName()); len(plan.Patches) > 0 || len(plan.Unrecoverable) != 2 {
		t.Errorf("want two losses and no patch, got %s", Encode(plan))
	}
}
