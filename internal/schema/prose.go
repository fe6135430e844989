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
	word         = regexp.MustCompile(`\w+(?:[-./']\w+)*`)
	negation     = regexp.MustCompile(`(?i)^(not|never|no|don't|isn't|avoid|unlike)$`)
	article      = regexp.MustCompile(`(?i)^(the|a)$`)
)

// Deprecates reports whether the description of an enum calls one of its members
// deprecated, and whether it goes on to name a successor. Where the prose is unclear, it says no.
func (s *Node) Deprecates(member, successor any) (isDeprecated, namesSuccessor bool) {
	if !s.Deprecated() {
		return false, false
	}
	statements := append(statementEnd.Split(s.Description, -1), "")
	for i, statement := range statements {
		words := word.FindAllString(statement, -1)
		at := slices.IndexFunc(words, func(w string) bool { return strings.EqualFold(w, deprecated) })
		if at < 0 || at > 0 && negation.MatchString(words[at-1]) {
			continue
		}
		// The subject is the last member before that word, as in "Old is deprecated".
		// Or it is the first after it, as in "the deprecated Old" and "Deprecated: Old".
		before, rest := slices.DeleteFunc(slices.Clone(words[:at]), func(w string) bool { return !s.HasMember(w) }), words[at+1:]
		if len(rest) > 0 && s.HasMember(rest[0]) && (len(before) == 0 || article.MatchString(words[at-1])) {
			before, rest = rest[:1], rest[1:]
		}
		if len(before) > 0 && before[len(before)-1] == member {
			rest = append(rest, word.FindAllString(statements[i+1], -1)...)
			next := slices.IndexFunc(rest, s.HasMember)
			return true, next >= 0 && rest[next] == successor && !slices.ContainsFunc(rest[:next], negation.MatchString)
		}
	}
	return false, false
}

// HasMember reports whether the node is an enum with a member.
func (s *Node) HasMember(text string) bool {
	return slices.ContainsFunc(s.Constraints().Enum, func(member structural.JSON) bool { return member.Object == text })
}
