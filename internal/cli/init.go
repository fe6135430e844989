package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/printers"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/grant"
	"github.com/convaudit/convaudit/internal/scan"
)

// initFlags say what init prints.
type initFlags struct {
	name                   string
	interval               time.Duration
	rbacOnly, serviceProxy bool
}

func newInitCommand(g *globals) *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init [TARGET...]",
		Short: "Print the ClusterRole and the ConversionAudit for some CRDs, or all",
		Long: `Print what the operator needs to audit the targets: a ClusterRole that lets it
read their objects, and a ConversionAudit. Nothing is applied. With no TARGET,
init covers every CRD.

For '*' and '*.SUFFIX' the role grants the groups that match today, with the
CRDs that they gain later. When a new group matches, the audit reports it with
the command that grants it. The role reaches no built-in resource.

` + targetHelp,
		Example: `  convaudit init | kubectl apply -f -
  convaudit init '*.cluster.x-k8s.io' --name cluster-api --interval 6h

  # A NetworkPolicy lets only the API server reach this CRD's webhook
  convaudit init KubeadmControlPlane --service-proxy`,
		ValidArgsFunction: g.completeTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			if problems := validation.IsDNS1123Subdomain(f.name); f.name != "" && len(problems) > 0 {
				return fmt.Errorf("--name %q: %s", f.name, problems[0])
			}
			if f.interval < time.Second {
				return errors.New("--interval must be at least 1s")
			}
			if len(args) == 0 {
				args = []string{everyCRD.String()}
			}
			return f.run(cmd.Context(), g, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", "", "Name of the ConversionAudit (default: derived from the targets)")
	flags.DurationVar(&f.interval, "interval", time.Hour, "Time between audits")
	flags.BoolVar(&f.rbacOnly, "rbac-only", false, "Leave the ConversionAudit out, to grant more to one that exists")
	flags.BoolVar(&f.serviceProxy, "service-proxy", false, "Also let the operator reach the Service of each target's webhook through the API server")
	return cmd
}

func (f *initFlags) run(ctx context.Context, g *globals, args []string) error {
	scanner, err := g.scanner()
	if err != nil {
		return err
	}
	kinds, err := scanner.Kinds(ctx)
	if err != nil {
		return err
	}
	targets, err := resolveTargets(kinds, args)
	if err != nil {
		return err
	}
	f.name = cmp.Or(f.name, unambiguousName(targets, kinds))
	kinds = scan.Select(kinds, targets)

	var objects []runtime.Object
	if f.serviceProxy {
		if objects, err = proxyGrants(ctx, g, scanner, kinds); err != nil {
			return err
		}
	}
	// The audit comes last, since it starts as soon as it is applied.
	return printManifests(g.streams.Out, append(objects, f.manifests(targets, kinds)...))
}

// manifests returns the ClusterRole for the selected kinds, and the ConversionAudit if it is wanted.
func (f *initFlags) manifests(targets []v1alpha1.Target, kinds []scan.Kind) []runtime.Object {
	if f.rbacOnly {
		// This role only adds: its name is that of no role with other rules.
		return []runtime.Object{grant.Read("convaudit-grant-"+f.name+"-"+digest(targets), targets, kinds)}
	}
	return []runtime.Object{
		grant.Read("convaudit-audit-"+f.name, targets, kinds),
		&v1alpha1.ConversionAudit{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.ConversionAuditKind},
			ObjectMeta: metav1.ObjectMeta{Name: f.name},
			Spec:       v1alpha1.ConversionAuditSpec{Targets: targets, Interval: &metav1.Duration{Duration: f.interval}},
		},
	}
}

func proxyGrants(ctx context.Context, g *globals, scanner *scan.Scanner, kinds []scan.Kind) ([]runtime.Object, error) {
	services, err := scanner.WebhookServices(ctx, kinds)
	if err != nil {
		return nil, err
	}
	if len(services) == 0 {
		return nil, errors.New("--service-proxy: no target has a conversion webhook behind a Service")
	}
	operator, err := operatorAccount(ctx, g)
	if err != nil {
		return nil, fmt.Errorf("--service-proxy: finding the operator's ServiceAccount: %w", err)
	}
	return grant.Proxy(services, operator), nil
}

// operatorAccount returns the operator's ServiceAccount, which Helm puts in any namespace.
func operatorAccount(ctx context.Context, g *globals) (rbacv1.Subject, error) {
	account := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "convaudit", Namespace: installNamespace}
	cfg, err := g.restConfig()
	if err != nil {
		return account, err
	}
	client, err := rbacv1client.NewForConfig(cfg)
	if err != nil {
		return account, err
	}
	binding, err := client.ClusterRoleBindings().Get(ctx, "convaudit-auditor", metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return account, err
	}
	if at := slices.IndexFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Kind == account.Kind && s.Name == account.Name }); at >= 0 {
		return binding.Subjects[at], nil
	}
	_, err = fmt.Fprintf(g.streams.ErrOut, "Warning: no installed operator was found, so the RoleBindings name the one in %s.\n", installNamespace)
	return account, err
}

func printManifests(w io.Writer, objects []runtime.Object) error {
	var printer printers.YAMLPrinter
	for _, obj := range objects {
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
		name := strings.ToLower(strings.TrimPrefix(t.String(), v1alpha1.SuffixPrefix))
		if t == everyCRD {
			name = "all-crds"
		}
		names = append(names, name)
	}
	slices.Sort(names)

	const maxLength = 200
	if len(names) == 1 && len(names[0]) <= maxLength {
		return names[0]
	}
	label, _, _ := strings.Cut(names[0], ".")
	return fmt.Sprintf("%.63s-%s", label, digest(names))
}

// unambiguousName is auditName, with a digest where the cluster has both a kind
// A.example.com and a group a.example.com, which would share a name.
func unambiguousName(targets []v1alpha1.Target, installed []scan.Kind) string {
	name := auditName(targets)
	kind, group, _ := strings.Cut(name, ".")
	asKind, asSuffix := v1alpha1.Target{Group: group, Kind: kind}, v1alpha1.Target{Group: v1alpha1.SuffixPrefix + name, Kind: v1alpha1.AnyKind}
	if scan.SelectsAny(asKind, installed) && scan.SelectsAny(asSuffix, installed) {
		return name + "-" + digest(targets)
	}
	return name
}

// digest sums up a list, in whatever order, in eight characters.
func digest[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	slices.Sort(texts)
	sum := sha256.Sum256([]byte(strings.Join(texts, ",")))
	return fmt.Sprintf("%x", sum[:4])
}
