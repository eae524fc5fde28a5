PYTHON ?= python3
BIN := .venv/bin
STUDIES := kruschke crossover dimension evidence leaderboard

.PHONY: sweep test lint speed results $(STUDIES)

sweep: .venv/base
	$(BIN)/gridwalk run +experiment=crossover

test: .venv/with-test
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

speed: .venv/with-speed
	@echo "| work | gridwalk | peer | ratio | target |"
	@echo "| --- | --- | --- | --- | --- |"
	@for script in samplers rivals harness; do $(BIN)/python tests/speed/$$script.py || exit 1; done

results: $(STUDIES)

# Each study runs afresh. Its rows stay in results/local/, and the rest is published.
$(STUDIES): .venv/with-rivals
	rm -rf results/local/published/$@
	$(BIN)/gridwalk run +experiment=$@ hydra/launcher=joblib out=results/local/published/$@
	rm -rf results/$@ && mkdir results/$@
	cd results/local/published/$@ && cp -R *.csv manifest.json findings.md figures ../../../$@/

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/with-%: .venv/base
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
