package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/convaudit/convaudit/internal/scan"
)

// scopeFlags say which objects a command reads, and for how long.
type scopeFlags struct {
	namespaces    []string
	allNamespaces bool
	selector      string
	timeout       time.Duration
	probes        bool
}

// addFlags adds the scope flags and the concurrency flags to cmd.
func (f *scopeFlags) addFlags(g *globals, cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.namespaces, "namespace", "n", nil, "Read namespaced kinds in these namespaces only (default: all)")
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Read all namespaces, which is the default")
	flags.StringVarP(&f.selector, "selector", "l", "", "Read only the objects that match this label selector")
	flags.DurationVar(&f.timeout, "timeout", 0, "Stop after this long, such as 5m, and exit 2 (default: no limit)")
	g.addConcurrencyFlags(flags, &g.scanOptions)
	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
}

// addProbesFlag is for the commands that run experiments.
func (f *scopeFlags) addProbesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.probes, "probes", true, "Send conversion webhooks made-up objects too; with --probes=false they get only live ones")
}

// run connects to the cluster, resolves the targets and calls work with the
// request that the flags describe. work runs under the timeout and beside the
// progress bar, so its results are best printed after run has returned.
func (f *scopeFlags) run(ctx context.Context, g *globals, targets []string, work func(context.Context, *scan.Scanner, scan.Request) error) error {
	req, err := f.request()
	if err != nil {
		return err
	}
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("--timeout of %s has passed", f.timeout))
		defer cancel()
	}
	scanner, err := g.scanner()
	if err != nil {
		return err
	}
	if err := scanner.CheckNamespaces(ctx, req.Namespaces); err != nil {
		return fmt.Errorf("--namespace: %w", err)
	}
	if len(targets) > 0 {
		kinds, err := scanner.Kinds(ctx)
		if err != nil {
			return err
		}
		if req.Targets, err = resolveTargets(kinds, targets); err != nil {
			return err
		}
	}
	if isTerminal(g.streams.ErrOut) {
		bar := newProgressBar(g.streams.ErrOut)
		defer bar.clear()
		req.Progress = bar.update
	}
	return work(ctx, scanner, req)
}

func (f *scopeFlags) request() (scan.Request, error) {
	if f.timeout < 0 {
		return scan.Request{}, errors.New("--timeout must not be negative")
	}
	for _, namespace := range f.namespaces {
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return scan.Request{}, fmt.Errorf("--namespace: %q is not the name of a namespace", namespace)
		}
	}
	req := scan.Request{Namespaces: f.namespaces, NoProbes: !f.probes}
	if f.selector != "" {
		selector, err := labels.Parse(f.selector)
		if err != nil {
			return scan.Request{}, fmt.Errorf("--selector: %w", err)
		}
		req.Selector = selector
	}
	return req, nil
}
