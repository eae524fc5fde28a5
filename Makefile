PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# PyMC may hold Numba back, so the models' libraries have an environment of their own.
MODELS_BIN := $(subst .venv/,.venv/models/,$(BIN))
STUDIES := kruschke crossover equal_time dimension evidence frontier suite no_gradient
ROWS := results/local/published

# The figures that are published. `gridwalk report` draws the others.
kruschke_FIGURES := posteriors errors priors
crossover_FIGURES := win_map_mean win_map_log_evidence error_by_n mixing
equal_time_FIGURES := win_map_mean error_by_seconds_mean error_by_seconds_log_evidence
dimension_FIGURES := win_map_mean win_map_log_evidence error_by_cell
evidence_FIGURES := scorecard_10000 coverage error_by_cell
frontier_FIGURES := frontier
suite_FIGURES := scorecard_1000 scorecard_10000 scorecard_100000 round_robin
unseen_FIGURES := error_by_budget_log_evidence

.PHONY: sweep test test-heavy test-models lint speed results suite_rivals unseen tables $(STUDIES)

sweep: .venv/base
	$(BIN)/gridwalk run +experiment=crossover

test: .venv/with-test
	$(BIN)/pytest -q -n 2 --dist worksteal -m 'not slow'

test-heavy: .venv/with-test .venv/with-rivals
	$(BIN)/pytest -q -n 2 --dist worksteal -m slow
	$(BIN)/pytest -q -n 2 --dist worksteal tests/heavy

test-models: .venv/models/installed
	$(MODELS_BIN)/pytest -q -n 2 --dist worksteal tests/models

lint: .venv/with-test .venv/with-rivals .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports --no-cache

speed: .venv/with-speed .venv/models/installed
	@echo "| work | gridwalk | peer | ratio | target |"
	@echo "| --- | --- | --- | --- | --- |"
	@for script in waits samplers nuts rivals evidence harness; do $(BIN)/python tests/speed/$$script.py || exit 1; done
	@$(MODELS_BIN)/python tests/speed/models.py

results: $(STUDIES) suite_rivals unseen tables

# Each study runs afresh. Its rows stay in results/local/, and the rest is published.
$(STUDIES): .venv/with-rivals
	rm -rf $(ROWS)/$@
	$(BIN)/gridwalk run -m +experiment=$@ hydra/launcher=joblib out=$(ROWS)/$@
	$(BIN)/python results/publish.py $(ROWS)/$@ results/$@ $($@_FIGURES)

# The slow rivals get one run on each problem of the suite, and the two fastest a longer one.
suite_rivals: .venv/with-rivals
	rm -rf $(ROWS)/$@
	$(BIN)/gridwalk run +experiment=$@ hydra/launcher=joblib out=$(ROWS)/$@
	$(BIN)/gridwalk run +experiment=$@ hydra/launcher=joblib out=$(ROWS)/$@ \
		'methods=[emcee,nutpie]' budget=1e5
	$(BIN)/python results/publish.py $(ROWS)/$@ results/$@

unseen: .venv/base
	rm -rf $(ROWS)/$@
	$(BIN)/gridwalk run -cd tests/unseen -m problem=rates,change_point,sinusoid,lasso,local_level,factor \
		'methods=[importance,smc]' 'budget=[1e3,1e4,1e5]' replicates=10 out=$(ROWS)/$@
	$(BIN)/python results/publish.py $(ROWS)/$@ results/$@ $($@_FIGURES)

# The tables in README.md, results/README.md and docs/, from the published studies.
tables: .venv/base
	$(BIN)/python results/tables.py

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/with-%: .venv/base
	$(BIN)/pip install -q -e ".[$*]"
	touch $@

.venv/models/installed: pyproject.toml
	$(PYTHON) -m venv .venv/models
	$(MODELS_BIN)/pip install -q --no-compile -e ".[pymc,numpyro]" arviz pytest pytest-xdist
	touch $@
