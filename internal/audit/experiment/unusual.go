package experiment

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/schema"
)

// TryUnusualValues gives the fields of a route's first version values that no
// object has: the other members of an enum, a zero in place of a default, the
// next number, and a word in mixed case.
func (l *Lab) TryUnusualValues(ctx context.Context, route Route) (trials []Trial, err error) {
	objects := l.Everyone(route[0])
	try := func(s *Subject, fields []compare.Located) {
		for _, round := range l.unusualRounds(route, fields) {
			if err == nil {
				var more []Trial
				more, err = l.Try(ctx, s, round...)
				trials = append(trials, more...)
			}
		}
	}
	for _, o := range l.Specimens(objects) {
		if s := l.LiveSubject(o, route); s != nil {
			try(s, slices.DeleteFunc(compare.Root(s.Content, route[0].Schema).Leaves(), func(leaf compare.Located) bool {
				return !leaf.Schema.Described() || objects.Specimen(leaf.Schema) != o
			}))
		}
	}
	var unused []compare.Located
	for _, node := range route[0].Nodes[1:] {
		if node.Leaf() && objects.Users(node).Len() == 0 {
			unused = append(unused, compare.Located{Schema: node})
		}
	}
	try(l.richest(route), unused)
	return trials, err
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
