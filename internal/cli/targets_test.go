package cli

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/convaudit/convaudit/internal/scan"
)

func TestResolveTargets(t *testing.T) {
	kind := func(group, name string, short ...string) scan.Kind {
		lower := strings.ToLower(name)
		return scan.Kind{Group: group, Names: apiextensionsv1.CustomResourceDefinitionNames{
			Kind: name, Singular: lower, Plural: lower + "s", ShortNames: short, Categories: []string{strings.Split(group, ".")[0]},
		}}
	}
	kinds := []scan.Kind{kind("capi.io", "Cluster"), kind("capi.io", "MachineDeployment", "md", "backup"), kind("db.io", "Cluster"), kind("db.io", "Backup")}
	// Each want is the targets, or the end of the error.
	for arg, want := range map[string]string{
		"MachineDeployment.capi.io":   "MachineDeployment.capi.io",
		"MACHINEDEPLOYMENTS":          "MachineDeployment.capi.io",
		"Md,machinedeployment,backup": "MachineDeployment.capi.io Backup.db.io",
		"clusters.db.io":              "Cluster.db.io",
		"*.DB.io":                     "*.db.io",
		"*":                           "*",
		"*.io":                        "*.io",
		"*.b.io":                      "did you mean '*.db.io'?",
		"db":                          "Cluster.db.io Backup.db.io",
		"cluster":                     "choose among clusters.capi.io, clusters.db.io",
		"MachineDeploymnet":           "did you mean MachineDeployment.capi.io?",
		"clustre.db.io":               "did you mean Cluster.db.io?",
		"backups.example.com":         "did you mean Backup.db.io?",
		"capi.io":                     "did you mean '*.capi.io'?",
		"*.cappi.io":                  "did you mean '*.capi.io'?",
		"secrets":                     "built-in kinds are not audited",
	} {
		targets, err := resolveTargets(kinds, []string{arg})
		var names []string
		for _, target := range targets {
			names = append(names, target.String())
		}
		if got := strings.Join(names, " "); got != want && (err == nil || !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %q", arg, got, err, want)
		}
	}
}
