#!/usr/bin/env bash
# Writes every generated file. "make generate" puts the tools on PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

controller-gen object crd paths=./api/... output:crd:dir=config/crd
controller-gen rbac:roleName=convaudit paths=./controllers output:rbac:dir=config/rbac
kustomize build config/default --output dist/install.yaml

# A chart cannot read files outside its own folder.
cp config/crd/convaudit.io_conversionaudits.yaml config/chart/crds/
cp config/rbac/role.yaml config/prometheus/rules.yaml config/grafana/dashboard.json config/chart/files/

go run ./hack/docs
