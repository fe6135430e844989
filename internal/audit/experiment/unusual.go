package experiment

import (
	"context"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/schema"
)

// TryUnusualValues gives the fields of a route's first version values that no
// object has: the other members of an enum, a zero in place of a default, a
// number that is not round, a word in mixed case, and two items in a list.
func (l *Lab) TryUnusualValues(ctx context.Context, route Route) (trials []Trial, err error) {
	objects := l.Everyone(route[0])
	try := func(s *Subject, rounds [][]Edit) {
		for _, round := range rounds {
			if err == nil {
				var more []Trial
				more, err = l.Try(ctx, s, round...)
				trials = append(trials, more...)
			}
		}
	}
	for _, o := range l.Specimens(objects) {
		if s := l.LiveSubject(o, route); s != nil {
			try(s, l.unusualRounds(route, slices.DeleteFunc(compare.Root(s.Content, route[0].Schema).Leaves(), func(leaf compare.Located) bool {
				return !leaf.Schema.Described() || objects.Specimen(leaf.Schema) != o
			})))
		}
	}
	var unused []compare.Located
	for _, node := range route[0].Nodes[1:] {
		if node.Leaf() && objects.Users(node).Len() == 0 {
			unused = append(unused, compare.Located{Schema: node})
		}
	}
	richest := l.richest(route)
	try(richest, l.unusualRounds(route, unused))
	try(richest, l.secondItems(route))
	return trials, err
}

// secondItems returns edits that give each unused list two items, in a round for each depth.
func (l *Lab) secondItems(route Route) (rounds [][]Edit) {
	at := route[0]
	for _, node := range at.Nodes[1:] {
		covered := at == l.Storage && schema.SameShape(node, route[1].Schema.At(node.Path))
		if node.Type != "array" || covered || l.Everyone(at).Users(node).Len() > 0 {
			continue
		}
		values := sample.Values(at, node)
		if len(values) == 0 {
			continue
		}
		if two, _ := extend(at, compare.Located{Schema: node, Value: values[0]}); two != nil && at.Accepts(two, node) {
			depth := strings.Count(node.Pattern, "[*]")
			rounds = append(rounds, make([][]Edit, max(depth+1-len(rounds), 0))...)
			rounds[depth] = append(rounds[depth], Edit{Action: Extend, Node: node, Value: two})
		}
	}
	return rounds
}

// unusualRounds returns edits of some fields, with at most one of each in a round.
func (l *Lab) unusualRounds(route Route, fields []compare.Located) (rounds [][]Edit) {
	const most = 16
	for _, field := range fields {
		round := 0
		for _, value := range sample.Unusual(route[0], field.Value, field.Schema) {
			// The other version's own probes cover what it can say too.
			other := route[1].Schema.At(field.Schema.Path)
			covered := route[0] == l.Storage && schema.SameShape(field.Schema, other) && route[1].Accepts(value, other)
			if round == most || covered || l.Everyone(route[0]).switched[choice{field.Schema, value}] != nil {
				continue
			}
			if round == len(rounds) {
				rounds = append(rounds, nil)
			}
			rounds[round] = append(rounds[round], Edit{Action: Set, Path: field.Path, Node: field.Schema, Value: value})
			round++
		}
	}
	return rounds
}
