package schema

import (
	"regexp"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// This file reads what descriptions say about deprecation, for which a schema has no keyword.

const deprecated = "deprecated"

// Deprecated reports whether the node's description speaks of deprecation.
func (s *Node) Deprecated() bool {
	return s != nil && strings.Contains(strings.ToLower(s.Description), deprecated)
}

var (
	// statementEnd ends a sentence, a paragraph or an item of a list.
	statementEnd = regexp.MustCompile(`\.\s|\n\s*[\n*-]`)
	word         = regexp.MustCompile(`\w+(?:[-./]\w+)*`)
)

// Deprecates reports whether the description of an enum calls one of its members
// deprecated, and whether it goes on to name a successor. The member that a
// statement deprecates is the last before that word, or else the first after it.
func (s *Node) Deprecates(member, successor any) (isDeprecated, namesSuccessor bool) {
	if !s.Deprecated() {
		return false, false
	}
	statements := statementEnd.Split(s.Description, -1)
	for i, statement := range statements {
		before, after, found := s.membersAround(statement)
		if len(before) == 0 && len(after) > 0 {
			before, after = after[:1], after[1:]
		}
		if !found || len(before) == 0 || before[len(before)-1] != member {
			continue
		}
		if len(after) == 0 && i+1 < len(statements) {
			after, _, _ = s.membersAround(statements[i+1])
		}
		return true, len(after) > 0 && after[0] == successor
	}
	return false, false
}

// membersAround returns the enum's members that a statement names before the word "deprecated", and after it.
func (s *Node) membersAround(statement string) (before, after []any, found bool) {
	for _, w := range word.FindAllString(statement, -1) {
		switch isMember := s.HasMember(w); {
		case isMember && found:
			after = append(after, w)
		case isMember:
			before = append(before, w)
		case strings.EqualFold(w, deprecated):
			found = true
		}
	}
	return before, after, found
}

// HasMember reports whether the node is an enum with a member.
func (s *Node) HasMember(text string) bool {
	return slices.ContainsFunc(s.Constraints().Enum, func(member structural.JSON) bool { return member.Object == text })
}
