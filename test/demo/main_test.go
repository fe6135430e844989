package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestDemo(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}

	want := []string{`(?m)^healthy +True +True +0 +0 +2 `}
	for _, e := range exhibits() {
		for _, f := range e.Want {
			want = append(want,
				`(?m)^`+e.name+` +True +False `,
				`(?m)^`+e.name+` +Warning +`+string(f.Reason)+` .*`+regexp.QuoteMeta(f.Path),
				`(?m)^convaudit_findings\{audit="`+e.name+`".*reason="`+string(f.Reason)+`"`)
		}
	}
	for _, pattern := range want {
		if !regexp.MustCompile(pattern).MatchString(out.String()) {
			t.Errorf("the output does not match %s:\n%s", pattern, &out)
		}
	}
}
