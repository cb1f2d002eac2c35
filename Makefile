SHELL := /bin/bash
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)

.DEFAULT_GOAL := help
.PHONY: help run test test-models lint bench

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 16

run: ## Serve a sample screen and ask what flashed on it (SOURCE=x11::0 for your own, PORT=8421)
	@scripts/install-deps build run
	cargo build --release --locked
	@scripts/demo

test: ## Run the tests
	@scripts/install-deps build run test
	cargo test --locked

test-models: ## Run the service against real llama-servers (downloads 4 GB once; slow on a CPU)
	@scripts/install-deps build run test models
	@host/test-models

lint: ## Check formatting, lints and types
	@scripts/install-deps build lint
	@scripts/lint

bench: ## Measure the product beside baselines (ONLY=recall, stages, footprint or index; SCENES=a,b)
	@scripts/install-deps build run bench
	cargo bench --locked --bench bench -- $(ONLY)
