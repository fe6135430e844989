package differential

import (
	"fmt"
	"maps"
	"slices"

	"github.com/convaudit/convaudit/test/cases"
)

// intent is what a write means to do. It means to leave everything else alone.
type intent struct {
	version string
	// sent has the values that the write sets.
	sent facts
	// replaced has the places that it removes or writes anew, with all that its version declares under them.
	replaced []place
	// released has the places that an applier gives up. The server removes those that nobody else owns.
	released map[place]bool
}

// views is what the server shows of an object, by version.
type views map[string]facts

// show reports whether any version that declares a field has a value at its place.
func (v views) show(f *field, at place, value string) bool {
	for version, view := range v {
		if f.declaredAt(version) && view[at].value == value {
			return true
		}
	}
	return false
}

func (v views) have(at place) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(v)), func(view facts) bool { return view.has(at) })
}

// loss is a place at which no version shows what an object should have.
type loss struct {
	at        place
	field     *field
	want, got string
	// wasReadable is true if the write destroyed what the object had, and false if it failed to store something new.
	wasReadable bool
}

func (l loss) String() string { return fmt.Sprintf("%s is <%s>, want <%s>", l.at, l.got, l.want) }

// settle compares what can be read after a write with the model of the object
// before it. It returns the losses, and the new model, which accepts them so that
// each is counted once.
func (a *api) settle(before facts, in intent, now views) (after facts, losses []loss) {
	everything := facts{}
	for _, some := range slices.AppendSeq([]facts{before, in.sent}, maps.Values(now)) {
		maps.Copy(everything, some)
	}
	after = facts{}
	for _, at := range slices.Sorted(maps.Keys(everything)) {
		f := everything[at].field
		acceptable := in.acceptable(f, at, before, now)
		var value string
		if i := slices.IndexFunc(acceptable, func(value string) bool { return now.show(f, at, value) }); i >= 0 {
			value = acceptable[i]
		} else {
			value = now[a.homeOf(f)][at].value
			want := acceptable[0]
			wasReadable := before.has(at.parent()) && before[at].value == want
			losses = append(losses, loss{at: at, field: f, want: want, got: value, wasReadable: wasReadable})
		}
		if now.have(at) {
			after[at] = fact{field: f, value: value}
		}
	}
	return after, losses
}

// homeOf returns a version that declares a field: the storage version, if it does.
func (a *api) homeOf(f *field) string {
	if f.declaredAt(a.storage) {
		return a.storage
	}
	return a.versions[slices.IndexFunc(a.versions, f.declaredAt)]
}

// acceptable returns the values that a place may have after the write, the likeliest first.
func (in intent) acceptable(f *field, at place, before facts, now views) []string {
	if in.sent.has(at) {
		return []string{in.sent[at].value}
	}
	values := []string{before[at].value}
	if before.has(at.parent()) && !in.givesUp(f, at, now) {
		return values
	}
	// A removal that does not hold loses nothing, so the old value is acceptable too.
	for _, version := range slices.Sorted(maps.Keys(f.defaults)) {
		values = append(values, cases.Encode(f.defaults[version]))
	}
	return append(values, blank)
}

// givesUp reports whether the write allows the value at a place to go.
func (in intent) givesUp(f *field, at place, now views) bool {
	if in.sent[at].null || in.released[at] {
		return true
	}
	if slices.ContainsFunc(in.replaced, at.within) && (f.declaredAt(in.version) || !in.sent.has(at.parent())) {
		return true
	}
	// A container that is given up takes all of its members with it.
	for above := at.parent(); above != "" && !now.have(above); above = above.parent() {
		if in.released[above] {
			return true
		}
	}
	return false
}
