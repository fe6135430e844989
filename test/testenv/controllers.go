package testenv

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
)

// ErrNoControllerManager means that the control plane's binaries lack kube-controller-manager.
var ErrNoControllerManager = errors.New("there is no kube-controller-manager")

// CollectGarbage runs the garbage collector until Stop.
func (e *Env) CollectGarbage() error {
	manager := e.controllerManager()
	if manager == "" {
		return ErrNoControllerManager
	}
	ctx, cancel := context.WithCancel(context.Background())
	cmd, err := e.startControllerManager(ctx, manager, "garbage-collector-controller")
	e.onStop(func() error {
		if cancel(); err == nil {
			_ = cmd.Wait() // It reports the signal that ended the program.
		}
		return nil
	})
	return err
}

// controllerManager returns the path of kube-controller-manager, or "" if there is none.
func (e *Env) controllerManager() string {
	path, _ := exec.LookPath(filepath.Join(e.Assets, "kube-controller-manager"))
	return path
}

func (e *Env) startControllerManager(ctx context.Context, path, controllers string) (*exec.Cmd, error) {
	log, err := e.createLog("kube-controller-manager")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, "--kubeconfig="+e.Kubeconfig,
		"--controllers="+controllers,
		"--service-account-private-key-file="+filepath.Join(e.Dir, "sa-signer.key"), "--leader-elect=false", "--secure-port=0")
	cmd.Stdout, cmd.Stderr = log, log
	return cmd, cmd.Start()
}
