#!/usr/bin/env bash
# Prints the folder that holds kube-apiserver, etcd, kubectl and, where it is
# available, kube-controller-manager. The first of these sources wins:
#
#   1. $KUBEBUILDER_ASSETS
#   2. conda-forge, if micromamba is installed
#   3. setup-envtest, which has no kube-controller-manager
#
# Downloads go under bin/ and happen once. Concurrent runs are safe.
set -euo pipefail

version=1.34

if [[ -n "${KUBEBUILDER_ASSETS:-}" ]]; then
  echo "$KUBEBUILDER_ASSETS"
  exit
fi

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
installed=$root/bin/control-plane-$version

from_conda_forge() {
  micromamba create --yes --quiet --prefix "$1/conda" --override-channels --channel conda-forge \
    "kubernetes-server=$version" "kubernetes-client=$version"
  mv "$1"/conda/bin/{kube-apiserver,kube-controller-manager,kubectl} "$1/bin"
  # conda-forge's etcd is too old for the API server to serve lists from its cache.
  go -C "$root/hack/etcd" build -o "$1/bin/etcd" go.etcd.io/etcd/server/v3
}

from_setup_envtest() {
  local assets
  assets=$(go -C "$root/hack/tools" tool setup-envtest use "$version.x" --bin-dir "$1/envtest" --print path)
  cp "$assets"/{kube-apiserver,etcd,kubectl} "$1/bin"
}

if [[ ! -d "$installed/bin" ]]; then
  echo "Installing a Kubernetes $version control plane in $installed" >&2
  mkdir -p "$installed"
  staging=$(mktemp -d "$installed/staging.XXXXXX")
  trap 'chmod -R u+w "$staging"; rm -rf "$staging"' EXIT
  mkdir "$staging/bin"
  if command -v micromamba >/dev/null; then
    from_conda_forge "$staging" >&2
  else
    from_setup_envtest "$staging" >&2
  fi
  # The rename is atomic, and fails if a concurrent run has finished first.
  mv "$staging/bin" "$installed" 2>/dev/null || [[ -d "$installed/bin" ]]
fi

echo "$installed/bin"
