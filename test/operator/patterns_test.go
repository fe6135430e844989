package operator_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
)

var quotedCommand = regexp.MustCompile(`run "(convaudit init [^"]+)"`)

// audited passes when the status lists just these cases, in any order.
func audited(want ...*cases.Installed) check {
	return func(s status) error {
		for _, in := range want {
			if !slices.ContainsFunc(s.Targets, func(t v1alpha1.TargetResult) bool { return t.AsTarget() == in.Target() }) {
				return fmt.Errorf("%s is not audited", in.CRDName())
			}
		}
		if len(s.Targets) != len(want) {
			return fmt.Errorf("%d kinds are audited, want %d", len(s.Targets), len(want))
		}
		return nil
	}
}

// The interval is an hour, and nothing asks for an audit.
func TestSuffixFollowsTheCluster(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	suffix := s.name + ".example.com"
	add := func(group string, c cases.Case) *cases.Installed {
		c.APIGroup = group
		in, err := c.Install(t.Context(), env)
		must(t, err)
		return in
	}
	shell := func(line string) {
		_, err := env.Shell(t.Context(), line)
		must(t, err)
	}
	exact, below := add(suffix, cases.Healthy()), add("a.b."+suffix, cases.Healthy())
	lookalike := add("x"+suffix, cases.MovedRouteTarget())
	operator := s.start()
	shell(fmt.Sprintf("convaudit init '*.%s' | kubectl apply -f - && kubectl label conversionaudit %[1]s %s", suffix, s.selector()))
	audit := auditRef{t, suffix}
	audit.await(complete, lossless, audited(exact, below))

	inGrantedGroup := add("a.b."+suffix, cases.MissingRolloutStrategy())
	must(t, inGrantedGroup.Verify(audit.await(complete, lossy, audited(exact, below, inGrantedGroup)).Findings))

	first, second := add("new."+suffix, cases.Healthy()), add("new."+suffix, cases.EmptyPodMetadata())
	all := audited(exact, below, inGrantedGroup, first, second)
	commands := quotedCommand.FindAllStringSubmatch(readyMessage(audit.await(incomplete(v1alpha1.SkipForbidden), lossy, all)), -1)
	if len(commands) != 1 {
		t.Fatalf("want one command for the new group, got %q", commands)
	}
	audit.awaitSamples(operator, "convaudit_audit_complete", `{} 0`)
	shell(commands[0][1])
	audit.await(complete, all)

	names, err := env.Kubectl(t.Context(), "get", "conversionaudits", "--output=name")
	must(t, err)
	equal(t, "the audits that the two commands made", 1, strings.Count(names, suffix))
	equal(t, "reads of a group that only looks alike", 0, reads(t, lookalike.Case))
}

func TestPatternThatMatchesNothing(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	late := s.own(cases.Healthy())
	grant(t, late)
	operator := s.start()
	everyKind, oneKind := s.audit(v1alpha1.Target{Group: "*." + late.Group()}), s.audit(v1alpha1.Target{Group: "*." + late.Group(), Kind: late.Kind})
	for _, audit := range []auditRef{everyKind, oneKind} {
		contains(t, "Ready's message", readyMessage(audit.await(incomplete(v1alpha1.SkipNotFound), unsure)), "*."+late.Group())
		audit.awaitSamples(operator, "convaudit_audit_complete", `{} 0`)
		audit.awaitSamples(operator, "convaudit_objects_audited")
	}

	in, err := late.Install(t.Context(), env)
	must(t, err)
	everyKind.await(complete, lossless, audited(in))
	oneKind.await(complete, lossless, audited(in))
}
