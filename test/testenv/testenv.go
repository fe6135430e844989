// Package testenv runs a real Kubernetes control plane, and conversion webhooks
// for it, on loopback. Tests and the demo share it, so it does not depend on
// package testing.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// ServiceRange holds the cluster IPs of Services. It is on loopback, so that a
// local process can listen on a Service's address.
const ServiceRange = "127.77.0.0/24"

// patience bounds every wait. It is long because machines that run tests are busy.
const patience = 2 * time.Minute

// Options configure a control plane. The zero value is usable.
type Options struct {
	// APIServerFlags are extra flags of kube-apiserver, named without dashes.
	APIServerFlags map[string]string
	// AggregateClusterRoles fills in ClusterRoles that have an aggregation rule.
	AggregateClusterRoles bool
}

// Env is a running control plane. Its configuration and clients are an administrator's.
type Env struct {
	Config *rest.Config
	// Kubeconfig is the path of a file with the same access as Config.
	Kubeconfig string
	// Dir is a scratch folder that Stop removes. It holds the servers' logs.
	Dir string
	// Assets is the folder of the control plane's binaries, kubectl among them.
	Assets string

	Clientset  kubernetes.Interface
	Dynamic    dynamic.Interface
	Extensions apiextensions.Interface

	plane *envtest.ControlPlane

	mu       sync.Mutex
	cleanups []func() error
}

// Start starts a control plane. The caller must Stop it.
func Start(opts Options) (*Env, error) {
	assets, err := Assets()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "convaudit-")
	if err != nil {
		return nil, err
	}
	e := &Env{Dir: dir, Assets: assets}
	e.onStop(func() error { return os.RemoveAll(dir) })
	if err := e.start(opts); err != nil {
		return nil, errors.Join(err, e.Stop())
	}
	return e, nil
}

func (e *Env) start(opts Options) error {
	if err := e.startServers(opts.APIServerFlags); err != nil {
		return fmt.Errorf("starting the control plane: %w", err)
	}
	if err := e.connect(); err != nil {
		return fmt.Errorf("connecting to the control plane: %w", err)
	}
	if err := e.waitUntilReady(); err != nil {
		return err
	}
	if opts.AggregateClusterRoles {
		return e.aggregateClusterRoles()
	}
	return nil
}

func (e *Env) startServers(flags map[string]string) error {
	log, err := e.createLog("kube-apiserver")
	if err != nil {
		return err
	}
	server := &envtest.APIServer{
		Path: filepath.Join(e.Assets, "kube-apiserver"),
		// With a folder of its own choice, envtest would drop the certificates on a restart.
		CertDir:      e.Dir,
		StartTimeout: patience,
		StopTimeout:  patience,
		Out:          log,
		Err:          log,
	}
	server.Configure().
		Set("service-cluster-ip-range", ServiceRange).
		Set("advertise-address", "127.0.0.1").
		// The reconciler refuses to advertise a loopback address.
		Set("endpoint-reconciler-type", "none").
		// Open watches would otherwise hold up a shutdown for a minute.
		Set("shutdown-watch-termination-grace-period", "1s").
		Set("shutdown-send-retry-after", "true")
	for name, value := range flags {
		server.Configure().Set(name, value)
	}
	e.plane = &envtest.ControlPlane{
		APIServer: server,
		Etcd:      &envtest.Etcd{Path: filepath.Join(e.Assets, "etcd"), StartTimeout: patience, StopTimeout: patience},
	}
	if err := e.plane.Start(); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w\n%s", err, output[max(0, len(output)-2000):])
	}
	e.onStop(e.plane.Stop)
	return nil
}

func (e *Env) connect() error {
	admin, err := e.plane.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, &rest.Config{QPS: -1})
	if err != nil {
		return err
	}
	e.Config = admin.Config()
	if e.Kubeconfig, err = e.WriteKubeconfig(e.Config); err != nil {
		return err
	}
	quiet := rest.CopyConfig(e.Config)
	quiet.WarningHandler = rest.NoWarnings{}
	if e.Clientset, err = kubernetes.NewForConfig(quiet); err != nil {
		return err
	}
	if e.Dynamic, err = dynamic.NewForConfig(quiet); err != nil {
		return err
	}
	e.Extensions, err = apiextensions.NewForConfig(quiet)
	return err
}

func (e *Env) waitUntilReady() error {
	return Eventually(context.Background(), func(ctx context.Context) error {
		client := e.Clientset.CoreV1().RESTClient()
		return errors.Join(
			client.Get().AbsPath("/readyz").Do(ctx).Error(),
			client.Get().Resource("namespaces").Name("default").Do(ctx).Error(),
		)
	})
}

// RestartAPIServer stops the API server and starts it again at the same
// address, with the same data and credentials.
func (e *Env) RestartAPIServer() error {
	if err := e.plane.APIServer.Stop(); err != nil {
		return fmt.Errorf("stopping the API server: %w", err)
	}
	if err := e.plane.APIServer.Start(); err != nil {
		return fmt.Errorf("starting the API server again: %w", err)
	}
	return e.waitUntilReady()
}

// Stop ends everything that the Env started, and removes its files.
func (e *Env) Stop() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var err error
	for i := len(e.cleanups) - 1; i >= 0; i-- {
		err = errors.Join(err, e.cleanups[i]())
	}
	e.cleanups = nil
	return err
}

func (e *Env) onStop(cleanup func() error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cleanups = append(e.cleanups, cleanup)
}

func (e *Env) createLog(name string) (*os.File, error) {
	log, err := os.Create(filepath.Join(e.Dir, name+".log"))
	if err != nil {
		return nil, err
	}
	e.onStop(log.Close)
	return log, nil
}

// Eventually calls try until it succeeds. After two minutes, or when ctx ends,
// it returns the last failure.
func Eventually(ctx context.Context, try func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		err := try(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}
