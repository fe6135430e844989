package checks

import (
	"context"
	"sync"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// An object that is unusable at a version is an error if anybody writes objects
// there. That may be known only once all of them have been seen.

// unusable is the severity of an object that cannot be used at a version, given its own writers there.
func (k *Kind) unusable(at *convert.Version, writers []string) v1alpha1.Severity {
	if at == k.Storage {
		return v1alpha1.SeverityError
	}
	return atRisk(writers)
}

// unwritten has the first sighting of each fault in objects that have no writer
// at its version. It is safe for concurrent use.
type unwritten struct {
	mu    sync.Mutex
	first map[unwrittenKey]unwrittenFault
}

type unwrittenKey struct {
	at      *convert.Version
	reason  v1alpha1.Reason
	pattern string
}

type unwrittenFault struct {
	findings.Observation
	ordinal uint32
	// part is the part of objects whose writers suffer, or nil for all.
	part schema.Path
}

// unlessWritten keeps a warning for raiseWhereWritten.
func (s *sighting) unlessWritten(at *convert.Version, part schema.Path) {
	if s.Severity != v1alpha1.SeverityWarning {
		return
	}
	u, key, ordinal := &s.pass.unwritten, unwrittenKey{at, s.Reason, s.Path.Pattern()}, s.pass.Object.Ordinal
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.first == nil {
		u.first = map[unwrittenKey]unwrittenFault{}
	}
	if earlier, found := u.first[key]; !found || ordinal < earlier.ordinal {
		u.first[key] = unwrittenFault{s.Observation, ordinal, part}
	}
}

// raiseWhereWritten returns a check of the kind that makes errors of the kept
// warnings of one reason, at the versions at which other objects have writers.
func raiseWhereWritten(reason v1alpha1.Reason) func(context.Context, *Pass) error {
	return func(_ context.Context, p *Pass) error {
		for key, fault := range p.unwritten.first {
			if key.reason != reason {
				continue
			}
			everyone := p.Everyone(key.at)
			if writers := everyone.Writers(everyone.All(), fault.part); len(writers) > 0 {
				fault.Severity, fault.Writers = v1alpha1.SeverityError, writers
				p.sightings = append(p.sightings, &sighting{Observation: fault.Observation})
			}
		}
		return nil
	}
}
