# Each target sets up what it needs under bin/.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

export PATH := $(CURDIR)/bin/tools:$(PATH)

PACKAGES ?= ./...
TEST_FLAGS ?=
BENCH_FLAGS ?=

# A prefix for commands that run the binary against a local control plane.
WITH_CONTROL_PLANE = assets=$$(hack/control-plane.sh); KUBEBUILDER_ASSETS=$$assets CONVAUDIT_BINARY=$(CURDIR)/bin/convaudit

.PHONY: help build generate verify lint test race demo bench deploy undeploy dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/convaudit
	go build -o bin/convaudit .

generate: bin/tools/controller-gen bin/tools/kustomize ## Regenerate deepcopy, CRD, RBAC, dist/install.yaml, chart files and references
	hack/generate.sh

verify: bin/tools/controller-gen bin/tools/kustomize ## Fail if a generated file is stale
	hack/verify.sh

lint: ## Run golangci-lint and go vet on all code
	hack/install-tools.sh golangci-lint
	golangci-lint run ./...
	go vet ./...
	for module in test/upstream/*/; do \
	  (cd "$$module"; golangci-lint run --config $(CURDIR)/.golangci.yml ./...; go vet ./...); \
	done

# Go's test cache does not know that the binary has changed, hence -count=1.
test: build ## Run the tests (PACKAGES and TEST_FLAGS narrow them)
	hack/install-tools.sh helm prometheus chromium buildah bwrap
	$(WITH_CONTROL_PLANE) go test -count=1 -timeout 30m $(TEST_FLAGS) $(PACKAGES)

race: build ## Run the end-to-end tests under the race detector
	$(WITH_CONTROL_PLANE) go test -count=1 -timeout 30m -race $(TEST_FLAGS) ./test/e2e ./test/upgrade

demo: build ## Audit five faulty CRDs and a healthy one on a local control plane
	@$(WITH_CONTROL_PLANE) go run ./test/demo

bench: build ## Measure time and memory on a local control plane (see BENCH_FLAGS=-h)
	$(WITH_CONTROL_PLANE) go run ./test/bench $(BENCH_FLAGS)

deploy: ## Build and push IMAGE, and install the operator with it in kubectl's current cluster
	@hack/deploy.sh

# The namespace takes a while to go, and "deploy" waits for that if it must.
undeploy: ## Remove the operator, its CRD and with it every ConversionAudit
	kubectl delete --ignore-not-found --wait=false --filename dist/install.yaml

dist: ## Build the release archives into dist/
	go run ./hack/dist

clean: ## Remove bin/
	rm -rf bin

bin/tools/controller-gen: hack/tools/go.mod
	go -C hack/tools build -o $(CURDIR)/$@ sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@

bin/tools/kustomize: hack/tools/go.mod
	go -C hack/tools build -o $(CURDIR)/$@ sigs.k8s.io/kustomize/kustomize/v5
	@touch $@
