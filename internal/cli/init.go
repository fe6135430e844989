package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/scan"
)

func newInitCommand(g *globals) *cobra.Command {
	var (
		name     string
		interval time.Duration
	)
	cmd := &cobra.Command{
		Use:   "init TARGET...",
		Short: "Print the ClusterRole and the ConversionAudit for some CRDs",
		Long: `Print what the operator needs to audit the targets: a ClusterRole that lets it
read their objects, and a ConversionAudit. Nothing is applied.

The role names each resource and has no wildcard, so run init again when a
group gains a CRD.

` + targetHelp,
		Example: `  convaudit init KubeadmControlPlane | kubectl apply -f -
  convaudit init '*.cluster.x-k8s.io' --name cluster-api --interval 6h`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name at least one TARGET, such as KIND.GROUP or '*.GROUP'")
			}
			return nil
		},
		ValidArgsFunction: g.completeTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			if problems := validation.IsDNS1123Subdomain(name); name != "" && len(problems) > 0 {
				return fmt.Errorf("--name %q: %s", name, problems[0])
			}
			if interval < time.Second {
				return errors.New("--interval must be at least 1s")
			}
			scanner, err := g.scanner()
			if err != nil {
				return err
			}
			kinds, err := scanner.Kinds(cmd.Context())
			if err != nil {
				return err
			}
			targets, err := resolveTargets(kinds, args)
			if err != nil {
				return err
			}
			return printAuditManifests(g.streams.Out, name, interval, targets, kinds)
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "Name of the ConversionAudit (default: derived from the targets)")
	cmd.Flags().DurationVar(&interval, "interval", time.Hour, "Time between audits")
	return cmd
}

func printAuditManifests(w io.Writer, name string, interval time.Duration, targets []v1alpha1.Target, kinds []scan.Kind) error {
	if name == "" {
		name = auditName(targets)
	}
	role := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{
			Name:   "convaudit-audit-" + name,
			Labels: map[string]string{v1alpha1.AggregateToAuditorLabel: "true"},
		},
		Rules: auditorRules(targets, kinds),
	}
	role.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"))
	audit := &v1alpha1.ConversionAudit{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.ConversionAuditSpec{Targets: targets, Interval: &metav1.Duration{Duration: interval}},
	}
	audit.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.ConversionAuditKind))

	var printer printers.YAMLPrinter
	for _, obj := range []runtime.Object{role, audit} {
		if err := printer.PrintObj(obj, w); err != nil {
			return err
		}
	}
	return nil
}

// auditName derives a name from the targets. Other targets give another name,
// so that a second init never takes away what the first one granted.
func auditName(targets []v1alpha1.Target) string {
	var names []string
	for _, t := range targets {
		names = append(names, strings.ToLower(strings.TrimPrefix(t.Kind+"."+t.Group, v1alpha1.AnyKind+".")))
	}
	slices.Sort(names)

	const maxLength = 200
	if len(names) == 1 && len(names[0]) <= maxLength {
		return names[0]
	}
	sum := sha256.Sum256([]byte(strings.Join(names, ",")))
	label, _, _ := strings.Cut(names[0], ".")
	return fmt.Sprintf("%.63s-%x", label, sum[:4])
}

// auditorRules grants get and list on the targets' resources, a rule per group.
func auditorRules(targets []v1alpha1.Target, kinds []scan.Kind) []rbacv1.PolicyRule {
	resources := map[string][]string{}
	for _, k := range kinds {
		if slices.Contains(targets, v1alpha1.Target{Group: k.Group, Kind: k.Names.Kind}) ||
			slices.Contains(targets, v1alpha1.Target{Group: k.Group, Kind: v1alpha1.AnyKind}) {
			resources[k.Group] = append(resources[k.Group], k.Names.Plural)
		}
	}
	var rules []rbacv1.PolicyRule
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		slices.Sort(resources[group])
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources[group], Verbs: []string{"get", "list"}})
	}
	return rules
}
