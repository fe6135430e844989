#!/usr/bin/env bash
# Makes each named tool available, on PATH or in bin/tools, and does nothing for
# one that already is. The tools are golangci-lint, helm, prometheus, chromium,
# buildah and bwrap.
#
# It prefers conda-forge, if micromamba is installed. Otherwise it builds the Go
# tools from source and takes the rest from Debian. Only chromium and buildah
# need root, and sudo is never called.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/bin/tools
mkdir -p "$tools"

golangci_lint_version=2.12.2
helm_version=4.2.0

have() { command -v "$1" >/dev/null; }

# from_conda_forge TOOL PACKAGE
from_conda_forge() {
  have micromamba || return
  micromamba create --yes --quiet --prefix "$root/bin/conda/$1" --override-channels --channel conda-forge "$2" &&
    ln -sf "../conda/$1/bin/$1" "$tools/$1"
}

from_source() { GOBIN=$tools go install "$1"; }

from_debian() {
  [[ $EUID -eq 0 ]] && have apt-get || return
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$1"
}

# unpack_from_debian takes one program out of a package that would start a service.
unpack_from_debian() (
  have apt-get || return
  [[ $EUID -ne 0 ]] || apt-get update -qq || return
  dir=$(mktemp -d)
  trap 'rm -rf "$dir"' EXIT
  cd "$dir" && apt-get download -qq "$1" && dpkg-deb --extract ./*.deb . && mv "usr/bin/$1" "$tools/$1"
)

install_tool() {
  case $1 in
  golangci-lint)
    from_conda_forge "$1" "golangci-lint=$golangci_lint_version" ||
      from_source "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version"
    ;;
  helm)
    from_conda_forge "$1" "kubernetes-helm=$helm_version" || from_source "helm.sh/helm/v4/cmd/helm@v$helm_version"
    ;;
  prometheus) from_conda_forge "$1" prometheus || unpack_from_debian prometheus ;;
  chromium | buildah) from_debian "$1" ;;
  bwrap) from_debian bubblewrap || from_conda_forge "$1" bubblewrap ;;
  *) return 1 ;;
  esac
}

available() {
  [[ -x $tools/$1 ]] && return
  case $1 in
  # Another version would judge the code by other rules.
  golangci-lint) return 1 ;;
  chromium) [[ -n ${CHROMIUM:-} ]] || have chromium ;;
  *) have "$1" ;;
  esac
}

for tool in "$@"; do
  available "$tool" && continue
  echo "Installing $tool" >&2
  # Only the tests that need the tool fail without it, and they say so.
  install_tool "$tool" >&2 ||
    echo "Could not install $tool: whatever needs it will fail. Install it with your package manager and put it on PATH." >&2
done
