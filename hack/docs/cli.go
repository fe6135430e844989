package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/convaudit/convaudit/internal/cli"
)

const cliIntroduction = `# Command line

The same binary works as ` + "`kubectl convaudit`" + ` when it is on the PATH as ` + "`kubectl-convaudit`" + `.
For shell completion, see ` + "`convaudit completion --help`" + `; kubectl completes the plugin when the binary is also
on the PATH as ` + "`kubectl_complete-convaudit`" + `.

| Command | Does |
| --- | --- |
`

func cliReference() string {
	root := cli.NewCommand(genericiooptions.NewTestIOStreamsDiscard())
	var b strings.Builder
	b.WriteString(cliIntroduction)
	for _, cmd := range root.Commands() {
		fmt.Fprintf(&b, "| [%s](#%[1]s) | %s |\n", cmd.Name(), cell(cmd.Short))
	}
	for _, cmd := range root.Commands() {
		writeCommand(&b, cmd)
	}
	b.WriteString("\n## Connection flags\n\nEvery command takes these, with the meaning that they have in kubectl.\n")
	writeFlags(&b, root.PersistentFlags())
	return b.String()
}

func writeCommand(b *strings.Builder, cmd *cobra.Command) {
	text := cmd.Long
	if text == "" {
		text = cmd.Short + "."
	}
	fmt.Fprintf(b, "\n## %s\n\n```text\nconvaudit %s\n\n%s\n```\n", cmd.Name(), cmd.Use, text)
	if cmd.Example != "" {
		fmt.Fprintf(b, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}
	writeFlags(b, cmd.LocalFlags())
}

func writeFlags(b *strings.Builder, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	b.WriteString("\n| Flag | Default | Meaning |\n| --- | --- | --- |\n")
	flags.VisitAll(func(f *pflag.Flag) {
		valueName, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + valueName)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		var defaultValue string
		if !slices.Contains([]string{"", "false", "[]", "0", "0s"}, f.DefValue) {
			defaultValue = "`" + f.DefValue + "`"
		}
		fmt.Fprintf(b, "| `%s` | %s | %s |\n", name, defaultValue, cell(usage))
	})
}
