package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/audit/proof"
)

// plainPath matches the longest start of a finding's path that means the same
// in kubectl's JSONPath.
var plainPath = regexp.MustCompile(`^[\w-]+(\[\*\]|\.\*|\.[\w-]+)*`)

// kubectlCommands returns read-only commands with which to see a finding for
// oneself: the record and the reads of its proof, on that proof's object.
func kubectlCommands(f audit.Finding, t v1alpha1.TargetResult, flags []string) []string {
	resource := cmp.Or(t.Resource, strings.ToLower(f.Kind))
	path := plainPath.FindString(f.Path)
	versions := slices.DeleteFunc(slices.Clone(f.Versions), func(v string) bool { return !slices.Contains(t.Versions, v) })

	evidence := cmp.Or(f.Proof, &proof.Proof{})
	subject := evidence.Object
	if subject.Name == "" && len(f.Objects) > 0 {
		subject = f.Objects[0]
	}

	var commands []string
	add := func(words ...[]string) {
		line := []string{"kubectl"}
		for _, word := range slices.Concat(slices.Concat(words...), flags) {
			line = append(line, ShellQuote(Printable(word)))
		}
		commands = append(commands, strings.Join(line, " "))
	}
	// object names the object at a version, or at the preferred one.
	object := func(version string) []string {
		words := []string{strings.Join(slices.DeleteFunc([]string{resource, version, f.Group}, isEmpty), "."), subject.Name}
		if namespace := subject.Namespace; namespace != "" {
			words = append(words, "-n", namespace)
		}
		return words
	}
	get := []string{"get"}

	switch {
	case f.Path == "status.storedVersions":
		add(get, []string{"crd", resource + "." + f.Group}, outputOf(f.Path))
	case subject.Name == "":
		// No object shows the fault, but the schemas do.
		field := strings.NewReplacer("[*]", "", ".*", "").Replace(path)
		for _, version := range versions {
			add([]string{"explain", strings.TrimSuffix(resource+"."+field, "."), "--api-version=" + f.Group + "/" + version})
		}
	case f.Path == "metadata.managedFields" || evidence.Record.Source == proof.ManagedFields || slices.Equal(f.Checks, []string{"ownership"}):
		add(get, object(""), outputOf(""), []string{"--show-managed-fields"})
	default:
		if evidence.Record.Source == proof.LastApplied || slices.Contains(f.Checks, "applied") {
			add([]string{"apply", "view-last-applied"}, object(""))
		}
		if f.Reason == v1alpha1.ReasonValueMoved {
			// The value is now at a sibling.
			path = path[:max(0, strings.LastIndex(path, "."))]
		}
		if len(versions) == 0 {
			versions = []string{""}
		}
		for _, version := range versions {
			add(get, object(version), outputOf(path))
		}
	}
	return commands
}

// outputOf returns the flag that prints path, or the whole object if it is empty.
func outputOf(path string) []string {
	if path == "" {
		return []string{"-o", "yaml"}
	}
	return []string{"-o", "jsonpath-as-json={." + path + "}"}
}

func isEmpty(s string) bool { return s == "" }
