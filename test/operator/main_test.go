// Package operator_test runs the operator's binary, installed from
// dist/install.yaml and with its ServiceAccount's token, against a real API
// server. The tests share that server; each has a shard and API groups of its own.
package operator_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/deploy"
	"github.com/convaudit/convaudit/test/testenv"
)

var (
	env     *testenv.Env
	install *deploy.Installation
	admin   client.Client
	// requestLog is the API server's audit log of the operator's requests.
	requestLog string
)

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- level: Metadata
  users: ["` + deploy.User + `"]
`

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// The tests mostly wait, so the number of cores is too low a default.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return err
	}
	ctrl.SetLogger(logr.Discard())

	dir, err := os.MkdirTemp("", "convaudit-audit-log-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	policy := filepath.Join(dir, "policy.yaml")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	requestLog = filepath.Join(dir, "requests.log")

	env, err = testenv.Start(testenv.Options{
		AggregateClusterRoles: true,
		APIServerFlags:        map[string]string{"audit-policy-file": policy, "audit-log-path": requestLog},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	if install, err = deploy.Install(context.Background(), env); err != nil {
		return err
	}
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if admin, err = client.New(env.Config, client.Options{}); err != nil {
		return err
	}

	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}
