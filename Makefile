# FILTER narrows a run, as in `make test-e2e FILTER=managed_by`.
FILTER ?=

.PHONY: help test test-e2e test-e2e-kind test-kind-cleanup test-regressions bench fmt lint manifests verify dist

help: ## List these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 20

test: ## Unit tests, command line tests, and every scenario on local control planes
	ci/test.sh

test-e2e: ## The verdict on local control planes
	cargo run --package suite -- run --strict $(FILTER)

test-e2e-kind: ## The verdict on three kind clusters
	ci/kind-e2e.sh $(FILTER)

test-kind-cleanup: ## Interrupt and kill runs on kind, and require that nothing stays
	ci/kind-cleanup.sh

test-regressions: ## Put each known bug back, and require the suite to catch it
	ci/regressions.sh $(FILTER)

bench: ## Measure a release build of the controllers
	cargo run --release --package suite -- bench

fmt: ## Format all Rust, the areas' folders included
	cargo fmt --all
	rustfmt --edition 2024 suite/src/*/mod.rs

lint: ## rustfmt, clippy and shellcheck
	ci/lint.sh

manifests: ## Generate manifests/*.yaml and docs/requirements.md
	ci/generate.sh

verify: ## Fail if a generated file has drifted
	ci/verify.sh

dist: ## An archive of static binaries, in dist/
	ci/dist.sh
