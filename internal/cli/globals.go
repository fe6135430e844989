package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the auth providers that kubectl has
	"k8s.io/client-go/rest"

	"github.com/convaudit/convaudit/internal/scan"
)

// globals is what every command needs: the way to the cluster, and to the user.
type globals struct {
	// configFlags are kubectl's connection flags. Its Namespace is nil,
	// because -n belongs to scopeFlags.
	configFlags *genericclioptions.ConfigFlags
	streams     genericiooptions.IOStreams
	// restConfig is loadConfig, run once.
	restConfig func() (*rest.Config, error)
	// scanOptions are the options of scanner.
	scanOptions scan.Options
}

func newGlobals(streams genericiooptions.IOStreams) *globals {
	// A persistent configuration would not see what podConfig fills in.
	configFlags := genericclioptions.NewConfigFlags(false)
	configFlags.Namespace = nil
	configFlags.CacheDir = nil // nothing is cached
	g := &globals{configFlags: configFlags, streams: streams}
	g.restConfig = sync.OnceValues(g.loadConfig)
	return g
}

// loadConfig returns the connection that the flags, the kubeconfig or the
// pod's service account describe.
func (g *globals) loadConfig() (*rest.Config, error) {
	flags := g.configFlags
	kubeconfig, err := flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	load := flags.ToRESTConfig
	// With no cluster chosen, client-go would try http://localhost:8080.
	if cmp.Or(kubeconfig.CurrentContext, *flags.Context, *flags.ClusterName, *flags.APIServer) == "" {
		load = g.podConfig
	}
	cfg, err := load()
	switch {
	case errors.Is(err, rest.ErrNotInCluster):
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig or --context")
	case err != nil:
		return nil, fmt.Errorf("configuring the connection: %w", err)
	}
	// Reading deprecated versions is the point, so warnings about them are noise.
	cfg.WarningHandlerWithContext = rest.NoWarnings{}
	cfg.UserAgent = "convaudit/" + version()
	return cfg, nil
}

// podConfig returns the pod's own connection, changed as the flags say.
// client-go drops it for some flags and ignores others, so here it stands in for
// the flags that were left out.
func (g *globals) podConfig() (*rest.Config, error) {
	pod, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	flags := g.configFlags
	*flags.APIServer = pod.Host
	if !*flags.Insecure {
		*flags.CAFile = cmp.Or(*flags.CAFile, pod.CAFile)
	}
	cfg, err := flags.ToRESTConfig()
	if err == nil && cfg.BearerToken == "" && cfg.CertFile == "" {
		// The kubelet replaces the token in the file before it expires.
		cfg.BearerToken, cfg.BearerTokenFile = pod.BearerToken, pod.BearerTokenFile
	}
	return cfg, err
}

// addConcurrencyFlags adds the flags that bound the load on the cluster.
func (*globals) addConcurrencyFlags(flags *pflag.FlagSet, opts *scan.Options) {
	opts.Concurrency, opts.WebhookConcurrency = scan.DefaultConcurrency, scan.DefaultWebhookConcurrency
	flags.Var((*positiveInt)(&opts.Concurrency), "concurrency", "Number of kinds to read at a time")
	flags.Var((*positiveInt)(&opts.WebhookConcurrency), "webhook-concurrency", "Number of requests in flight to each conversion webhook")
}

// scanner returns a Scanner with the options in g.scanOptions.
func (g *globals) scanner() (*scan.Scanner, error) {
	cfg, err := g.restConfig()
	if err != nil {
		return nil, err
	}
	opts := g.scanOptions
	// A pod can dial Services, but only those of its own cluster: a CI job in
	// a pod may well audit another one through a kubeconfig.
	if os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		own, err := rest.InClusterConfig()
		opts.DialServices = err == nil && own.Host == cfg.Host
	}
	return scan.New(cfg, opts)
}

// kubectlFlags returns the flags that lead kubectl to the same cluster, for
// the commands that a report suggests. Credentials are never among them.
func (g *globals) kubectlFlags() []string {
	var flags []string
	if path := *g.configFlags.KubeConfig; path != "" {
		flags = append(flags, "--kubeconfig="+path)
	}
	if name := *g.configFlags.Context; name != "" {
		flags = append(flags, "--context="+name)
	}
	return flags
}
