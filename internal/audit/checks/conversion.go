package checks

import (
	"context"
	"errors"
	"fmt"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/convert"
)

// Conversion names the objects on which the webhook fails.
var Conversion = &Check{Name: "conversion", Object: checkConversion, NeedsConverter: true}

func checkConversion(ctx context.Context, k *Kind, o *Object) ([]Observation, error) {
	var found []Observation
	for _, view := range o.Views {
		if failure, ok := errors.AsType[*convert.RejectedError](view.Err); ok {
			found = append(found, k.Unreadable(view.Version, failure))
		}
	}
	for _, view := range k.converted(o) {
		_, err := k.rewritten(ctx, view)
		if failure, ok := errors.AsType[*convert.RejectedError](err); ok {
			found = append(found, conversionFailed(k, view.Version, failure,
				fmt.Sprintf("The object cannot be written back at %s because %s.", view.Name, failure.Cause)).by(o.writersAt(view.Name)))
		} else if err != nil {
			return found, err
		}
	}
	return found, nil
}

// Unreadable observes that an object cannot be converted to a version.
func (k *Kind) Unreadable(at *convert.Version, failure *convert.RejectedError) Observation {
	return conversionFailed(k, at, failure,
		fmt.Sprintf("The object cannot be read at %s because %s, which also fails every list at %[1]s.", at.Name, failure.Cause))
}

func conversionFailed(k *Kind, at *convert.Version, failure *convert.RejectedError, message string) Observation {
	o := Observation{Reason: v1alpha1.ReasonConversionFailed, Severity: v1alpha1.SeverityError, Versions: []string{at.Name}}
	if failure.Reply != "" {
		o.After = failure.Reply
	}
	if failure.Annotations {
		o.Path = metadata.Field("annotations")
		return o.saying(message, fmt.Sprintf("Make the converter stash only what %s has no place for, or make the object smaller at %s.", at.Name, k.Storage.Name))
	}
	return o.saying(message, fmt.Sprintf("The webhook's log, or --show-values, gives its reason. Mend the converter, or edit the object at %s.", k.Storage.Name))
}
