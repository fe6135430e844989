package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/recovery"
)

// WritePlan writes a recovery plan as JSON, or as a shell script in which all
// but the kubectl commands is a comment.
func WritePlan(w io.Writer, format string, plan *recovery.Plan, opts Options) error {
	if format == JSON {
		data, err := json.MarshalIndent(plan, "", "  ")
		if err == nil {
			_, err = fmt.Fprintln(w, PrintableJSON(string(data)))
		}
		return err
	}
	out := bufio.NewWriter(w)
	for _, patch := range plan.Patches {
		command, err := patchCommand(patch, opts.KubectlFlags)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, command)
	}
	for _, loss := range plan.Unrecoverable {
		object := v1alpha1.ObjectReference{Namespace: loss.Namespace, Name: loss.Name}
		heading := "Unrecoverable"
		if len(loss.Values) > 0 {
			heading = "No patch"
		}
		fmt.Fprintln(out, Printable(fmt.Sprintf("# %s: %s of %s %s. %s", heading, loss.Path, loss.Kind, object, loss.Because)))
		for _, value := range loss.Values {
			data, _ := json.Marshal(value) // It was read from JSON.
			fmt.Fprintln(out, "#   Value:", PrintableJSON(string(data)))
		}
	}
	if len(plan.Patches)+len(plan.Unrecoverable) == 0 {
		fmt.Fprintln(out, "# No lost value was found.")
	}
	return out.Flush()
}

func patchCommand(patch recovery.Patch, flags []string) (string, error) {
	// Linux takes no single argument of more than 128 KiB.
	const longestArgument = 100 << 10
	data, err := json.Marshal(patch.Patch)
	if err != nil {
		return "", err
	}
	group, version, _ := strings.Cut(patch.APIVersion, "/")
	words := []string{"kubectl", "patch", patch.Resource + "." + version + "." + group, patch.Name}
	if patch.Namespace != "" {
		words = append(words, "-n", patch.Namespace)
	}
	if patch.Subresource != "" {
		words = append(words, "--subresource="+patch.Subresource)
	}
	words = slices.Concat(words, flags, []string{"--type=json"})
	for i, word := range words {
		words[i] = ShellQuote(Printable(word))
	}
	command, quoted := strings.Join(words, " "), ShellQuote(PrintableJSON(string(data)))
	if len(quoted) > longestArgument {
		return "printf %s " + quoted + " | " + command + " --patch-file=/dev/stdin", nil
	}
	return command + " -p " + quoted, nil
}

// WriteGaps writes what a command could not read, a line for each cause.
func WriteGaps(w io.Writer, heading string, r *audit.Report) {
	for _, g := range groupGaps(r.Targets) {
		fmt.Fprintf(w, "%s: %s: %s\n", heading, strings.Join(g.Kinds, ", "), g.Because)
	}
}
