package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/convaudit/convaudit/docs"
)

// topic is a check or a reason, as the manual describes it.
type topic struct {
	// chapter is the heading above it, such as "Checks".
	chapter    string
	name, text string
}

func newExplainCommand() *cobra.Command {
	topics := parseTopics(docs.Checks)
	var names []cobra.Completion
	for _, t := range topics {
		names = append(names, t.name)
	}
	return &cobra.Command{
		Use:       "explain [REASON|CHECK]",
		Short:     "Say what a reason or a check means, and the usual fix",
		Long:      "Say what a finding's reason or a check means, and how it is usually fixed.\nWith no argument, list them all. No cluster is needed.",
		Example:   "  convaudit explain FieldLost\n  convaudit explain roundtrip",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listTopics(cmd.OutOrStdout(), topics)
			}
			return explainTopic(cmd.OutOrStdout(), topics, args[0])
		},
	}
}

// parseTopics returns the third-level sections of a Markdown page.
func parseTopics(page string) []topic {
	var topics []topic
	for _, chapter := range strings.Split(page, "\n## ")[1:] {
		title, _, _ := strings.Cut(chapter, "\n")
		for _, section := range strings.Split(chapter, "\n### ")[1:] {
			name, text, _ := strings.Cut(section, "\n")
			topics = append(topics, topic{strings.TrimSpace(title), strings.TrimSpace(name), strings.TrimSpace(text)})
		}
	}
	return topics
}

func listTopics(w io.Writer, topics []topic) error {
	var b strings.Builder
	for i, t := range topics {
		if i == 0 || t.chapter != topics[i-1].chapter {
			fmt.Fprintf(&b, "%s:\n", t.chapter)
		}
		fmt.Fprintf(&b, "  %s\n", t.name)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func explainTopic(w io.Writer, topics []topic, name string) error {
	var spellings []spelling
	for _, t := range topics {
		if strings.EqualFold(t.name, name) {
			_, err := fmt.Fprintf(w, "%s\n\n%s\n", t.name, strings.ReplaceAll(t.text, "**", ""))
			return err
		}
		spellings = append(spellings, spelling{t.name, t.name})
	}
	if meant, ok := nearest(name, spellings, tolerance(name)); ok {
		return fmt.Errorf("%q is no check or reason; did you mean %s?", name, meant)
	}
	return fmt.Errorf("%q is no check or reason; \"explain\" alone lists them", name)
}
