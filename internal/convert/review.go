package convert

import (
	"errors"
	"fmt"
	"maps"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/document"
)

// The two versions of ConversionReview differ only in name.
const (
	reviewKind    = "ConversionReview"
	reviewV1      = "apiextensions.k8s.io/v1"
	reviewV1beta1 = "apiextensions.k8s.io/v1beta1"
)

// encodeReview writes a ConversionReview request around objects that are
// already encoded. The other arguments are names that need no escaping.
func encodeReview(reviewVersion, uid, desired string, objects [][]byte) []byte {
	size := 256
	for _, object := range objects {
		size += len(object) + len(",")
	}
	review := fmt.Appendf(make([]byte, 0, size), `{"apiVersion":%q,"kind":%q,"request":{"uid":%q,"desiredAPIVersion":%q,"objects":[`,
		reviewVersion, reviewKind, uid, desired)
	for i, object := range objects {
		if i > 0 {
			review = append(review, ',')
		}
		review = append(review, object...)
	}
	return append(review, "]}}"...)
}

// reply is a ConversionReview response.
type reply struct {
	apiVersion, kind, uid string
	result                struct {
		Status  string `json:"status"`
		Message string `json:"message"`
	}
	objects []document.Content
}

// decodeReply reads a response, and stops at once if it has more objects than asked for.
func decodeReply(body []byte, most int) (*reply, error) {
	r := &reply{}
	return r, document.Decode(body, func(d *document.Decoder) error {
		object := func() error {
			if len(r.objects) == most {
				return errors.New("too many objects")
			}
			content, _, err := d.Resource()
			r.objects = append(r.objects, content)
			return err
		}
		response := func(name string) error {
			switch name {
			case "uid":
				return d.Into(&r.uid)
			case "result":
				return d.Into(&r.result)
			case "convertedObjects":
				return d.Items(object)
			}
			return d.Skip()
		}
		return d.Fields(func(name string) error {
			switch name {
			case "apiVersion":
				return d.Into(&r.apiVersion)
			case "kind":
				return d.Into(&r.kind)
			case "response":
				return d.Fields(response)
			}
			return d.Skip()
		})
	})
}

func (r *reply) succeeded() bool { return r.result.Status == metav1.StatusSuccess }

// accept holds a converted object to the server's rules: it keeps its
// identity, and of its metadata only labels and annotations may change.
func accept(original, converted document.Content, desired string) (document.Content, error) {
	if converted["apiVersion"] != any(desired) || !compare.Identical(converted["kind"], original["kind"]) || converted.Metadata() == nil {
		return nil, &RejectedError{Cause: "the webhook returns it with the wrong apiVersion, kind or metadata"}
	}
	if converted.Reference() != original.Reference() || converted.Meta("uid") != original.Meta("uid") {
		return nil, &RejectedError{Cause: "the webhook changes its name, namespace or UID"}
	}
	metadata := maps.Clone(original.Metadata())
	for _, field := range []string{"labels", "annotations"} {
		value := converted.Metadata()[field]
		switch {
		case compare.Zero(value):
			delete(metadata, field)
		case !compare.Identical(value, metadata[field]):
			if err := validateMetadata(field, value); err != nil {
				return nil, err
			}
			metadata[field] = value
		}
	}
	converted["metadata"] = metadata
	return converted, nil
}

func validateMetadata(field string, value any) error {
	invalid := &RejectedError{Cause: "the webhook gives it invalid " + field, Annotations: field == "annotations"}
	members, ok := value.(map[string]any)
	if !ok {
		return invalid
	}
	entries := make(map[string]string, len(members))
	for key, member := range members {
		if entries[key], ok = member.(string); !ok {
			return invalid
		}
	}
	switch {
	case field == "labels":
		ok = len(metav1validation.ValidateLabels(entries, nil)) == 0
	case apivalidation.ValidateAnnotationsSize(entries) != nil:
		return &RejectedError{Cause: "the webhook takes its annotations past 256 KiB", Annotations: true}
	default:
		ok = len(apivalidation.ValidateAnnotations(entries, nil)) == 0
	}
	if !ok {
		return invalid
	}
	return nil
}
