package experiment

import (
	"slices"
	"strings"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Route is the versions that an object passes through. It is written at each but
// the last, and read at the next.
type Route []*convert.Version

func (r Route) String() string {
	var names strings.Builder
	for _, v := range r {
		names.WriteString(v.Name + " ")
	}
	return names.String()
}

// End returns the version at which the object is last read.
func (r Route) End() *convert.Version { return r[len(r)-1] }

// to returns the route with the last read at another version.
func (r Route) to(end *convert.Version) Route { return append(slices.Clone(r[:len(r)-1]), end) }

// Subject is an object at the start of a route, ready to be edited.
type Subject struct {
	Object  *Object
	Route   Route
	Content document.Content
	// Stash are the keys of the annotations that conversion gave Content.
	Stash []string
	// Prelude are the requests that a proof must make first, for Content to be what a read shows.
	Prelude []proof.Request
	// Applier, if set, makes the first write a server-side apply of that manager's
	// fields, to an object that has Managers. One without fields applies everything.
	Applier  *managed.Manager
	Managers managed.Managers

	// What all experiments on the subject share is worked out once.
	violations *int
	unedited   *Result
	stashless  *Subject
}

// NewSubject returns an object's content at the start of a route.
func NewSubject(o *Object, content document.Content, route ...*convert.Version) *Subject {
	return &Subject{Object: o, Content: content, Route: route}
}

// withoutStash returns the subject as a client would have written it afresh.
func (s *Subject) withoutStash() *Subject {
	if len(s.Stash) == 0 {
		return s
	}
	if s.stashless == nil {
		s.stashless = NewSubject(s.Object, s.Content, s.Route...)
		for _, key := range s.Stash {
			s.stashless.Content = schema.Annotations.Key(key).Remove(s.stashless.Content)
		}
	}
	return s.stashless
}

// Action is a kind of Edit.
type Action int

// The actions of edits.
const (
	Set Action = iota + 1
	SetZero
	Remove
	// Rearrange removes or moves a list's items.
	Rearrange
	// Extend adds a second entry to a list or a map.
	Extend
	// makeRoom creates the parents that Set would.
	makeRoom
)

// Edit is one made-up change. The zero value changes nothing.
type Edit struct {
	Action Action
	// Path is nil for a field that the object may have no room for yet.
	Path  schema.Path
	Node  *schema.Node
	Value any
	// Alone is, for Extend, the collection with only the new entry.
	Alone any

	// trial is where Try records the edit's outcome.
	trial *Trial
}

// Edited returns the subject's content with some edits, and those with their paths.
func (s *Subject) Edited(edits ...Edit) (document.Content, []Edit) {
	object, placed := s.Content, slices.Clone(edits)
	for i, e := range edits {
		if e.Path == nil && e.Node != nil {
			object, placed[i].Path = sample.Reach(s.Route[0], object, e.Node)
		}
		switch e.Action {
		case Remove:
			object = placed[i].Path.Remove(object)
		case Set, SetZero, Rearrange, Extend:
			object = placed[i].Path.Set(object, e.Value)
		default:
		}
	}
	return object, placed
}

// Requests returns the requests that take an edited subject along its route.
func (s *Subject) Requests(sent document.Content, edit string) []proof.Request {
	at := s.Route[0]
	requests := []proof.Request{{Verb: proof.Update, Version: at.Name, Edit: edit, Body: sent}}
	if spec, status := changedParts(s.Content, sent, at); status && spec {
		requests = append(requests, proof.Request{Verb: proof.UpdateStatus, Version: at.Name, Edit: edit, Body: sent})
	} else if status {
		requests[0].Verb = proof.UpdateStatus
	}
	for _, via := range s.Route[1 : len(s.Route)-1] {
		requests = append(requests, proof.Request{Verb: proof.Update, Version: via.Name})
	}
	return slices.Concat(s.Prelude, requests)
}

// changedParts says which of the two requests that can write an object an edit needs.
func changedParts(live, sent document.Content, at *convert.Version) (main, status bool) {
	if !at.StatusSubresource || compare.Identical(live["status"], sent["status"]) {
		return true, false
	}
	return !compare.Identical(map[string]any(live.With("status", nil)), map[string]any(sent.With("status", nil))), true
}
