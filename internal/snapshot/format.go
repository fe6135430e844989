// Package snapshot writes and reads the files that save objects for a later
// comparison. docs/upgrades.md describes the format.
//
// A snapshot is a ZIP archive, for its checksums and because kinds can then be
// read side by side. Each kind's objects are lines of JSON in the order of their
// keys, so neither side holds more than one at a time.
package snapshot

import "time"

// Format is the version of the format that this package writes. It reads this
// one and all earlier ones.
const Format = 1

const (
	manifestName = "manifest.json"

	// The limits are far above what an API server stores: 3 MiB an object.
	maxLineBytes  = 128 << 20
	maxEntryBytes = 32 << 20
)

// Manifest is a snapshot's table of contents.
type Manifest struct {
	Format int `json:"format"`
	// Cluster is the UID of the kube-system namespace, or "" if it is unknown.
	Cluster string    `json:"cluster,omitempty"`
	TakenAt time.Time `json:"takenAt"`
	Kinds   []Kind    `json:"kinds"`
}

// Kind is the entry of one CRD.
type Kind struct {
	// Name and UID are those of the CRD.
	Name  string `json:"name"`
	UID   string `json:"uid"`
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// CRDFile and ObjectsFile name members of the archive.
	CRDFile     string `json:"crdFile"`
	ObjectsFile string `json:"objectsFile"`
	Objects     int64  `json:"objects"`
}
