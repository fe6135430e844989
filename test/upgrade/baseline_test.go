package upgrade

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/internal/audit"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// anonymous creates an object with neither an applied manifest nor managedFields.
func anonymous(version, object, content string) Step {
	return func(ctx context.Context, in *Installed) error {
		return in.Do(ctx, Create("installer", version, object, content), Patch("installer", version, object, `metadata: {managedFields: [{}]}`))
	}
}

// forgetStored removes the old versions from storedVersions, as a migration does.
func forgetStored(ctx context.Context, in *Installed) error {
	_, err := in.Env.Kubectl(ctx, "patch", "crd", in.CRDName(), "--subresource=status", "--type=merge", "-p", `{"status":{"storedVersions":["v2"]}}`)
	return err
}

func TestBaseline(t *testing.T) {
	t.Parallel()
	spec := Fields{"size": Int, "note": String, "hosts": ListOf(String)}
	renamed := Fields{"replicas": Int, "note": String, "hosts": ListOf(String)}
	rename := Rename("spec.size", "spec.replicas")
	dropNote := func(object map[string]any, from, to string) error {
		Doc(object).Delete("spec.note")
		return rename(object, from, to)
	}
	unserved := func(convert testenv.Converter) Release {
		r := release(convert, spec, renamed)
		r.Versions[0].Unserved = true
		return r
	}
	removed := func(convert testenv.Converter) []Step {
		r := unserved(convert)
		r.Versions = r.Versions[1:]
		return []Step{Upgrade(unserved(convert)), Touch("migrator", "v2", "a"), forgetStored, Upgrade(r)}
	}
	noteLost := []Finding{Error(lost, "spec.note").On("default/a")}

	for name, tc := range map[string]struct {
		since []Step
		want  []Finding
	}{
		"nothing happens":    {},
		"a faithful upgrade": {since: []Step{Upgrade(release(rename, spec, renamed)), Touch("migrator", "v2", "a")}},
		"deliberate edits, and a status that moves on": {since: []Step{
			Patch("person", "v1", "a", `spec: {size: 4, note: null, hosts: [b]}`), Patch("controller", "v1", "a", `status: {phase: null}`),
		}},
		"another object takes the name": {since: []Step{
			func(ctx context.Context, in *Installed) error {
				return in.Client("v1", "a").Delete(ctx, "a", metav1.DeleteOptions{})
			},
			anonymous("v1", "a", `spec: {size: 9}`),
		}},
		"a field is removed": {since: []Step{Upgrade(release(nil, Fields{"size": Int, "hosts": ListOf(String)}))}, want: noteLost},
		"a field is removed, and another edited": {
			since: []Step{Upgrade(release(nil, Fields{"size": Int, "hosts": ListOf(String)})), Patch("person", "v1", "a", `spec: {size: 4}`)}, want: noteLost,
		},
		"a converter loses a field, and is mended": {
			since: []Step{Upgrade(release(dropNote, spec, renamed)), Touch("migrator", "v2", "a"), Upgrade(release(rename, spec, renamed))}, want: noteLost,
		},
		"a converter changes a value, and is mended": {
			since: []Step{
				Upgrade(release(UpDown(func(d Doc) { d.Set("spec.size", 1) }, nil), spec, spec)), Touch("migrator", "v2", "a"),
				Upgrade(release(UpDown(nil, nil), spec, spec)),
			},
			want: []Finding{Error(changed, "spec.size")},
		},
		"the old version is not served": {
			since: []Step{Upgrade(unserved(dropNote)), Touch("migrator", "v2", "a"), forgetStored}, want: noteLost,
		},
		"the old version is gone":                   {since: removed(dropNote), want: noteLost},
		"the old version is gone, and nothing else": {since: removed(rename)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := install(t, release(nil, spec),
				anonymous("v1", "a", `spec: {size: 3, note: keep, hosts: [a, b]}`), Patch("controller", "v1", "a", `status: {phase: Ready}`))
			before := snapshot(t, in)
			do(t, in, tc.since...)
			expect(t, in, tc.want, "scan", "--baseline", before, "--checks", "baseline")
		})
	}
}

func TestBaselineWithoutAnyConverter(t *testing.T) {
	t.Parallel()
	spec, renamed := Fields{"size": Int, "note": String}, Fields{"replicas": Int}
	in := install(t, release(nil, spec), anonymous("v1", "a", `spec: {size: 3, note: keep}`))
	before := snapshot(t, in)
	last := release(nil, spec, renamed)
	last.Versions = last.Versions[1:]
	do(t, in, Upgrade(release(Rename("spec.size", "spec.replicas"), spec, renamed)), Touch("migrator", "v2", "a"), forgetStored, Upgrade(last))

	// The renamed field is no loss, though nothing is left that could say so.
	expect(t, in, []Finding{Error(lost, "spec.note")}, "scan", "--baseline", before)

	// A new value may be the old one in another form.
	do(t, in, Upgrade(Release{Versions: []Version{{Name: "v2", Spec: renamed.With(Fields{"code": Int})}}}), Patch("person", "v2", "a", `spec: {code: 7}`))
	verify(t, in, nil, decode[audit.Report](t, incomplete, "scan", "--baseline", before))
}

func TestSnapshotFile(t *testing.T) {
	t.Parallel()
	in := install(t, release(nil, Fields{"size": Int}), Create("installer", "v1", "a", `spec: {size: 3}`))
	path := snapshot(t, in)
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v, want 0600", info.Mode())
	}
	whole, err := os.ReadFile(path)
	must(t, err)

	contains(t, convaudit(t, incomplete, "scan", "--baseline", file(t, "cut.zip", whole[:len(whole)/2])), "cut.zip", "cut short")
	contains(t, convaudit(t, incomplete, "scan", "--baseline", fixture(t)), "another cluster")
	contains(t, convaudit(t, clean, "snapshot", "--help"), "holds field values")

	other := install(t, release(nil, Fields{"size": Int}))
	contains(t, convaudit(t, incomplete, "scan", other.CRDName(), "--baseline", path), "does not hold this kind")

	t.Log("an incomplete snapshot does not replace a whole one")
	contains(t, convaudit(t, incomplete, "snapshot", in.CRDName(), "--to", path, "--timeout", "1ns"), "error")
	after, err := os.ReadFile(path)
	must(t, err)
	if left, _ := os.ReadDir(filepath.Dir(path)); string(after) != string(whole) || len(left) != 1 {
		t.Errorf("the failed snapshot changed the file or left another: %v", left)
	}
}

func fixture(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs("../../internal/snapshot/testdata/format-1.zip")
	must(t, err)
	return path
}
