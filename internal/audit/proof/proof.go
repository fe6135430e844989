// Package proof holds the evidence for a finding as data: an object, the
// requests to make, and what is seen afterwards. Reports word it, and the tests
// send it to a real API server.
package proof

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Proof shows a fault on one object.
type Proof struct {
	// Object is unset when the fault is the CRD's.
	Object v1alpha1.ObjectReference `json:"object,omitzero"`
	// Record is what a finding about the past rests on.
	Record   Record    `json:"record,omitzero"`
	Requests []Request `json:"requests,omitempty"`
	Then     Outcome   `json:"then,omitzero"`
}

// Source is a kind of Record.
type Source string

// The records that a finding can rest on.
const (
	LastApplied   Source = "last-applied"
	ManagedFields Source = "managedFields"
	Snapshot      Source = "snapshot"
	// OwnerReferences has the owner's whole apiVersion for a version.
	OwnerReferences Source = "ownerReferences"
	// Service is the webhook's Service, and has no version.
	Service Source = "service"
)

// Record names a record, and for managedFields the entry.
type Record struct {
	Source  Source `json:"source"`
	Version string `json:"version,omitempty"`
	Manager string `json:"manager,omitempty"`
}

// Verb is a kind of Request.
type Verb string

// The requests that a proof can ask for.
const (
	Get      Verb = "get"
	GetScale Verb = "getScale"
	List     Verb = "list"
	// Patch sets a label. Unlike an update, it starts from the server's cache.
	Patch Verb = "patch"
	// Create makes a copy of the object under another name.
	Create       Verb = "create"
	Update       Verb = "update"
	UpdateStatus Verb = "updateStatus"
	Apply        Verb = "apply"
	// Migrate writes the object back unchanged, so that it is stored anew.
	Migrate Verb = "migrate"
	// RemoveVersion updates the CRD.
	RemoveVersion Verb = "removeVersion"
)

// Request is one request to the API server.
type Request struct {
	Verb    Verb   `json:"verb"`
	Version string `json:"version"`
	// Manager is the field manager of an apply.
	Manager string `json:"manager,omitempty"`
	// Edit says what the request changes, such as "sets the field". Without one,
	// it writes what a read at Version shows.
	Edit string `json:"edit,omitempty"`
	// Body is what is sent, if there is an edit and values are shown.
	Body document.Content `json:"body,omitempty"`
}

// Outcome is that the last request is refused, or else what a read then shows.
type Outcome struct {
	Refused bool `json:"refused,omitempty"`

	Version string `json:"version,omitempty"`
	Path    string `json:"path,omitempty"`
	Absent  bool   `json:"absent,omitempty"`
	// ExpectedAt is the version at which a read before the requests shows the
	// expected value. Without it, that comes from the record or an edit.
	ExpectedAt string `json:"expectedAt,omitempty"`

	// The exact place and its values are set only if values are shown.
	Pointer  jsontext.Pointer `json:"pointer,omitempty"`
	Expected any              `json:"expected,omitzero"`
	Actual   any              `json:"actual,omitzero"`
	// Place is Path and Pointer until the proof is published.
	Place schema.Path `json:"-"`
}

// Refusal is the proof that the last of some requests fails.
func Refusal(requests ...Request) *Proof {
	return &Proof{Requests: requests, Then: Outcome{Refused: true}}
}

// Differs is the outcome that an object, as a read shows it, differs from the
// expected one at a path. If a list item on the path has moved or gone, the
// outcome is about the whole list.
func Differs(path schema.Path, expected, actual document.Content) Outcome {
	if at := slices.IndexFunc(path, func(s schema.Step) bool { return s.Index != s.Other || s.Index < 0 }); at >= 0 {
		path = path[:at]
	}
	o := Outcome{Version: actual.Version(), Place: path}
	var found bool
	o.Expected, _ = path.Get(expected)
	o.Actual, found = path.Get(actual)
	o.Absent = !found
	return o
}

// Published returns the proof for a report, given the schemas of all known
// versions. Unless values are shown it holds none, and no key that is data.
func (p Proof) Published(versions []*schema.Node, showValues bool) *Proof {
	place := p.Then.Place
	p.Then.Path, p.Then.Place = place.Public(versions...), nil
	if showValues {
		for _, step := range place {
			if step.Kind == schema.StepItem {
				step.Name = strconv.Itoa(step.Index)
			}
			p.Then.Pointer = p.Then.Pointer.AppendToken(step.Name)
		}
		return &p
	}
	p.Then.Expected, p.Then.Actual, p.Requests = nil, nil, slices.Clone(p.Requests)
	for i := range p.Requests {
		p.Requests[i].Body = nil
	}
	return &p
}

// String names the request, as in "a status update at v1".
func (r Request) String() string {
	text := fmt.Sprintf(map[Verb]string{
		Get:           "a read at %s",
		GetScale:      "a read of the scale subresource at %s",
		List:          "a list at %s",
		Patch:         "a patch of a label at %s",
		Create:        "a create of a copy at %s",
		Update:        "an update at %s",
		UpdateStatus:  "a status update at %s",
		Apply:         "a server-side apply at %s",
		Migrate:       "an unchanged rewrite at %s",
		RemoveVersion: "an update of the CRD that removes %s",
	}[r.Verb], r.Version)
	if r.Edit != "" {
		text += " that " + r.Edit
	}
	return text
}
