package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/convaudit/convaudit/internal/schema"
)

// pair returns, for each item of a, the position of the same item in b, or -1.
// It goes by list keys, then content, then likeness, in near-linear time.
func pair(a, b []any, list *schema.Node) []int {
	p := pairing{partner: slices.Repeat([]int{-1}, len(a)), taken: make([]bool, len(b))}
	if list != nil && len(list.XListMapKeys) > 0 {
		p.byHash(a, b, func(item any) uint64 { return keyHash(item, list) })
		// An item with another key is another item, unless the key is only
		// spelled differently.
		p.byTest(func(i, j int) bool { return sameKeys(a[i], b[j], list) })
		return p.partner
	}
	p.byHash(a, b, Fingerprint)
	p.byTest(func(i, j int) bool { return Scalar(a[i]) && Equal(a[i], b[j], list.Items()) })
	p.byLikeness(a, b)
	if left, right := p.unpaired(); len(left) == len(right) {
		for n, i := range left {
			p.join(i, right[n])
		}
	}
	return p.partner
}

type pairing struct {
	partner []int
	taken   []bool
}

func (p *pairing) join(i, j int) { p.partner[i], p.taken[j] = j, true }

func (p *pairing) unpaired() (left, right []int) {
	for i, j := range p.partner {
		if j < 0 {
			left = append(left, i)
		}
	}
	for j, taken := range p.taken {
		if !taken {
			right = append(right, j)
		}
	}
	return left, right
}

// byHash pairs items with equal hashes, equal ones in their order.
func (p *pairing) byHash(a, b []any, hash func(any) uint64) {
	waiting := make(map[uint64][]int, len(b))
	for j, item := range b {
		h := hash(item)
		waiting[h] = append(waiting[h], j)
	}
	for i, item := range a {
		h := hash(item)
		if queue := waiting[h]; len(queue) > 0 {
			p.join(i, queue[0])
			waiting[h] = queue[1:]
		}
	}
}

// byTest pairs the remaining items for which same holds. It tries only a few
// candidates for each, which finds them all unless a long list is also shuffled.
func (p *pairing) byTest(same func(i, j int) bool) {
	const candidates = 32
	left, right := p.unpaired()
	for _, i := range left {
		if n := slices.IndexFunc(right[:min(len(right), candidates)], func(j int) bool { return same(i, j) }); n >= 0 {
			p.join(i, right[n])
			copy(right[1:n+1], right[:n])
			right = right[1:]
		}
	}
}

// byLikeness pairs the remaining items by the scalars that they share, rare
// ones counting most.
func (p *pairing) byLikeness(a, b []any) {
	const commonplace = 16
	left, right := p.unpaired()
	holders := map[uint64][]int{}
	for _, j := range right {
		eachScalarHash(b[j], 0, func(h uint64) { holders[h] = append(holders[h], j) })
	}
	type candidate struct {
		i, j  int
		score float64
	}
	var candidates []candidate
	for _, i := range left {
		scores := map[int]float64{}
		eachScalarHash(a[i], 0, func(h uint64) {
			if js := holders[h]; len(js) <= commonplace {
				for _, j := range js {
					scores[j] += 1 / float64(len(js))
				}
			}
		})
		for j, score := range scores {
			// Rounding hides the order in which the shares were added.
			candidates = append(candidates, candidate{i, j, math.Round(score * 1e6)})
		}
	}
	distance := func(c candidate) int { return max(c.i-c.j, c.j-c.i) }
	slices.SortFunc(candidates, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(y.score, x.score), cmp.Compare(distance(x), distance(y)), cmp.Compare(x.i, y.i), cmp.Compare(x.j, y.j))
	})
	for _, c := range candidates {
		if p.partner[c.i] < 0 && !p.taken[c.j] {
			p.join(c.i, c.j)
		}
	}
}

// KeyOf returns one key field of an item of a keyed list, or its default.
func KeyOf(item any, list *schema.Node, key string) any {
	members, _ := item.(map[string]any)
	if value, found := members[key]; found {
		return value
	}
	return list.Items().Child(key).DefaultValue()
}

func keyHash(item any, list *schema.Node) uint64 {
	keys := make([]any, len(list.XListMapKeys))
	for n, key := range list.XListMapKeys {
		keys[n] = KeyOf(item, list, key)
	}
	return Fingerprint(keys)
}

func sameKeys(a, b any, list *schema.Node) bool {
	return !slices.ContainsFunc(list.XListMapKeys, func(key string) bool {
		return !Equal(KeyOf(a, list, key), KeyOf(b, list, key), list.Items().Child(key))
	})
}

// Fingerprint hashes a value, leaving out its zeros.
func Fingerprint(value any) uint64 {
	var sum uint64
	eachScalarHash(value, 0, func(h uint64) { sum += h })
	return sum
}

// eachScalarHash hashes each non-zero scalar together with its place.
func eachScalarHash(value any, place uint64, visit func(uint64)) {
	mix := func(h uint64) uint64 {
		h = (place*31 + h) * 0x9e3779b97f4a7c15
		return h ^ h>>32
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			eachScalarHash(member, mix(xxhash.Sum64String(name)), visit)
		}
	case []any:
		for i, item := range value {
			eachScalarHash(item, mix(uint64(i)+1), visit)
		}
	default:
		if !Zero(value) {
			visit(mix(xxhash.Sum64String(spell(value))))
		}
	}
}
