package experiment

import (
	"reflect"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

const (
	// witnesses is the number of alike objects that must each give the same
	// answer before it stands for the rest.
	witnesses = 8
	// maxQuestions bounds the answers that are remembered.
	maxQuestions = 20000
)

// Question is an experiment about one place in objects of one shape.
type Question struct {
	Topic, Route, Pattern string
	// Shape is a hash of all that the answer may depend on.
	Shape uint64
}

// Question returns a question about a place in the subject. Evidence is anything
// else that is known of the object, and that the answer may depend on.
func (s *Subject) Question(topic string, path schema.Path, evidence ...uint64) Question {
	q := Question{topic, s.Route.String(), path.Pattern(), shapeOf(s.Content, s.Route[0], path)}
	for _, hash := range evidence {
		q.Shape = q.Shape*31 + hash
	}
	return q
}

// answer is what the objects that were asked a question have said.
type answer struct {
	value any
	// last is the object that gave the value, and agreed counts those that did.
	last   uint32
	agreed int
	// mixed is true once two have disagreed. Each object then answers for itself.
	mixed, settled bool
}

// Ask runs an experiment on an object in its turn, unless enough objects of its
// shape have agreed on the answer. Every experiment that makes up an object
// while the objects are being read must run inside it.
func Ask[T any](l *Lab, o *Object, q Question, experiment func() (T, error)) (T, error) {
	if o == nil {
		// A wholly made-up object answers only for itself.
		return experiment()
	}
	earlier := l.answerTo(q)
	if !earlier.settled {
		l.turns.await(o.Ordinal)
		earlier = l.answerTo(q)
	}
	if earlier.agreed > 0 && !earlier.mixed && !earlier.settled && l.spent >= repeatBudget {
		earlier.settled = true
		l.answers.Store(q, earlier)
	}
	if earlier.settled || earlier.agreed > 0 && earlier.last == o.Ordinal {
		if earlier.last != o.Ordinal && q.Shape != 0 && q.Pattern != "" {
			l.tally.count(&l.tally.inferredObjects, o)
		}
		return earlier.value.(T), nil
	}

	value, err := experiment()
	if earlier.agreed == 0 {
		l.questions++
	}
	if err == nil && (earlier.agreed > 0 || l.questions <= maxQuestions) {
		mixed := earlier.mixed || earlier.agreed > 0 && !reflect.DeepEqual(earlier.value, value)
		l.answers.Store(q, answer{value, o.Ordinal, earlier.agreed + 1, mixed, !mixed && earlier.agreed+1 >= witnesses})
	}
	return value, err
}

// AskOnce is Ask for a question about the converter alone, which the first object settles.
func AskOnce[T any](l *Lab, o *Object, q Question, experiment func() (T, error)) (T, error) {
	if o != nil && !l.answerTo(q).settled {
		l.turns.await(o.Ordinal)
	}
	if earlier := l.answerTo(q); earlier.settled {
		return earlier.value.(T), nil
	}
	value, err := experiment()
	if l.questions++; err == nil && l.questions <= maxQuestions {
		l.answers.Store(q, answer{value: value, settled: true})
	}
	return value, err
}

func (l *Lab) answerTo(q Question) answer {
	stored, _ := l.answers.Load(q)
	known, _ := stored.(answer)
	return known
}

// shapeOf hashes what a converter commonly branches on around a path: which
// fields are set, the values of booleans and enums, and whether a list has
// several items. Of lists and maps it enters only the entry that the path does.
func shapeOf(object document.Content, at *convert.Version, path schema.Path) uint64 {
	if !path.InStatus() {
		object = object.With("status", nil)
	}
	return shape(map[string]any(object), at.Schema, path)
}

func shape(value any, node *schema.Node, path schema.Path) uint64 {
	if !node.Described() || value == nil {
		return 0
	}
	hash := uint64(node.ID+1) * 0x9e3779b97f4a7c15
	var inner uint64
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if len(path) > 0 && path[0].Name == name {
				inner += shape(member, node.Child(name), path[1:])
			} else {
				inner += shape(member, node.Fields[name], nil)
			}
		}
	case []any:
		inner = uint64(min(len(value), 2))
		if len(path) > 0 && path[0].Index >= 0 && path[0].Index < len(value) {
			inner += shape(value[path[0].Index], node.Item, path[1:])
		}
	default:
		if len(node.Constraints().Enum) > 0 {
			inner = compare.Fingerprint(value)
		} else if compare.Zero(value) {
			inner = 1
		}
	}
	hash = (hash ^ inner) * 0xbf58476d1ce4e5b9
	return hash ^ hash>>31
}
