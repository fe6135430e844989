package upgrade

import (
	"strings"
	"testing"

	"github.com/convaudit/convaudit/internal/report"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestKeysThatAreDataStayOutOfReports(t *testing.T) {
	t.Parallel()
	const user, token = "alice", "ghp16C7e42F292c69"
	spec := Fields{"size": Int, "users": FreeForm, "settings": FreeForm}
	in := install(t, release(nil, spec),
		Apply("v1", "a", `spec: {size: 1, `+token+`: x, users: {`+user+`: {role: admin}, keep: 1}, settings: {level: 1, `+user+`: 2}}`),
		// Only v1 still says that the keys of settings are free-form.
		Upgrade(release(UpDown(func(d Doc) { d.Delete("spec.users." + user) }, nil), spec, spec.With(Fields{"settings": Object(Fields{"level": Int})}))))

	expect(t, in, []Finding{Error(lost, "spec.*"), Error(lost, "spec.users.*"), Error(lost, "spec.settings.*")}, "scan", in.CRDName())
	for _, format := range report.Formats() {
		if output := convaudit(t, found, "scan", in.CRDName(), "-o", format); strings.Contains(output, user) || strings.Contains(output, token) {
			t.Errorf("%s holds a key:\n%s", format, output)
		}
	}
	contains(t, convaudit(t, found, "scan", in.CRDName(), "--show-values"), user, token)
}
