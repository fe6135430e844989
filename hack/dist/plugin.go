package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// completionScript is what kubectl runs to complete the plugin's arguments. A
// link to the binary would do, but krew refuses archives that hold links.
const completionScript = "#!/bin/sh\nexec kubectl convaudit __complete \"$@\"\n"

func binaryName(goos string) string {
	if goos == "windows" {
		return "kubectl-convaudit.exe"
	}
	return "kubectl-convaudit"
}

// writePlugin builds one platform's archive and returns its name.
func (r *release) writePlugin(ctx context.Context, goos, goarch string) (string, error) {
	dir, err := os.MkdirTemp("", "convaudit-dist-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)

	build := exec.CommandContext(ctx, "go", "build", "-o", filepath.Join(dir, binaryName(goos)),
		"-ldflags=-s -w -X github.com/convaudit/convaudit/internal/cli.releaseVersion="+r.version)
	build.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)
	if r.static {
		build.Args = append(build.Args, "-trimpath")
		build.Env = append(build.Env, "CGO_ENABLED=0")
	}
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return "", err
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "README.md"), readme, 0o644); err != nil {
		return "", err
	}

	name := fmt.Sprintf("convaudit_%s_%s_%s", r.version, goos, goarch)
	if goos == "windows" {
		return name + ".zip", r.writeArchive(name+".zip", dir, "")
	}
	if err := os.WriteFile(filepath.Join(dir, "kubectl_complete-convaudit"), []byte(completionScript), 0o755); err != nil {
		return "", err
	}
	return name + ".tar.gz", r.writeArchive(name+".tar.gz", dir, "")
}
