package cli

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/docs"
	"github.com/convaudit/convaudit/internal/audit/checks"
)

func TestEveryCheckAndReasonIsExplained(t *testing.T) {
	types, err := os.ReadFile("../../api/v1alpha1/result_types.go")
	if err != nil {
		t.Fatal(err)
	}
	want := checks.Names()
	for _, reason := range regexp.MustCompile(` Reason = "(\w+)"`).FindAllSubmatch(types, -1) {
		want = append(want, string(reason[1]))
	}
	var got []string
	for _, topic := range parseTopics(docs.Checks) {
		got = append(got, topic.name)
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("sections of docs/checks.md (-want +got):\n%s", diff)
	}
}
