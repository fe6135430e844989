package experiment

import (
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// A string of which objects have only a few values may be a switch, though no enum says so.
const (
	fewTexts = 4
	// textWitnesses is the number of objects, from the first, whose texts are noted.
	textWitnesses = 256
)

// noteTexts records the short texts that an object has, up to one too many for each node.
func (p *Population) noteTexts(object document.Content) {
	const longest = 64
	compare.Root(object, p.At.Schema).Walk(func(l compare.Located) bool {
		if text, _ := l.Value.(string); text != "" && len(text) <= longest && l.Schema.Described() {
			if seen := p.texts[l.Schema]; len(seen) <= fewTexts && !slices.Contains(seen, text) {
				p.texts[l.Schema] = append(seen, text)
			}
		}
		return l.Schema.Described()
	})
}

// settingsOf returns the values of a node that is a switch, by its type or by its use.
func (p *Population) settingsOf(node *schema.Node) []any {
	settings := choicesOf(node)
	if texts := p.texts[node]; len(settings) == 0 && len(texts) <= fewTexts {
		for _, text := range slices.Sorted(slices.Values(texts)) {
			settings = append(settings, text)
		}
	}
	return settings
}
