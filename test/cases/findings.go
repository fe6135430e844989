package cases

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
)

// Finding describes a warning or an error that an audit must report.
type Finding struct {
	// Severity is empty where a warning and an error are both right.
	Severity v1alpha1.Severity
	Reason   v1alpha1.Reason
	// OrReason, if set, describes the fault as well as Reason does.
	OrReason v1alpha1.Reason
	Path     string
	// OrBelow accepts a path under Path too.
	OrBelow bool
	// Writer, if set, is one of the finding's writers.
	Writer string
	// Objects, if set, are all the affected objects, each as "namespace/name".
	Objects []string
}

// Error describes a finding of severity error.
func Error(reason v1alpha1.Reason, path string) Finding {
	return Finding{Severity: v1alpha1.SeverityError, Reason: reason, Path: path}
}

// Warning describes a finding of severity warning.
func Warning(reason v1alpha1.Reason, path string) Finding {
	return Finding{Severity: v1alpha1.SeverityWarning, Reason: reason, Path: path}
}

// Alarm describes a finding that is a warning or an error.
func Alarm(reason v1alpha1.Reason, path string) Finding {
	return Finding{Reason: reason, Path: path}
}

// Or sets OrReason.
func (f Finding) Or(reason v1alpha1.Reason) Finding {
	f.OrReason = reason
	return f
}

// Below sets OrBelow.
func (f Finding) Below() Finding {
	f.OrBelow = true
	return f
}

// By sets Writer.
func (f Finding) By(writer string) Finding {
	f.Writer = writer
	return f
}

// On sets Objects.
func (f Finding) On(objects ...string) Finding {
	f.Objects = slices.Sorted(slices.Values(objects))
	return f
}

// Matches reports whether got is the described finding.
func (f Finding) Matches(got v1alpha1.Finding) bool {
	below := strings.HasPrefix(got.Path, f.Path+".") || strings.HasPrefix(got.Path, f.Path+"[")
	return (f.Severity == "" || got.Severity == f.Severity) &&
		(got.Reason == f.Reason || got.Reason == f.OrReason) &&
		(got.Path == f.Path || f.OrBelow && below) &&
		(f.Writer == "" || slices.Contains(got.Writers, f.Writer)) &&
		(f.Objects == nil || got.ObjectCount == int64(len(f.Objects)) && slices.Equal(objectNames(got), f.Objects))
}

// Verify returns an error unless the warnings and errors of the case's group
// among findings are those of Want, one for one.
func (c Case) Verify(findings []v1alpha1.Finding) error {
	var problems []error
	missing := slices.Clone(c.Want)
	for _, got := range findings {
		if got.Group != c.Group() || got.Severity == v1alpha1.SeverityInfo {
			continue
		}
		i := slices.IndexFunc(missing, func(want Finding) bool { return want.Matches(got) })
		if i < 0 {
			problems = append(problems, fmt.Errorf("unexpected: %s", Describe(got)))
			continue
		}
		missing = slices.Delete(missing, i, i+1)
	}
	for _, want := range missing {
		problems = append(problems, fmt.Errorf("missing: %+v", want))
	}
	return errors.Join(problems...)
}

// Describe puts a finding on one line.
func Describe(f v1alpha1.Finding) string {
	return fmt.Sprintf("%s %s %s at %q, checks %v, versions %v, writers %v, %d objects %v: %s",
		f.Kind, f.Severity, f.Reason, f.Path, f.Checks, f.Versions, f.Writers, f.ObjectCount, objectNames(f), f.Message)
}

func objectNames(f v1alpha1.Finding) []string {
	var names []string
	for _, object := range f.Objects {
		names = append(names, object.String())
	}
	slices.Sort(names)
	return names
}
