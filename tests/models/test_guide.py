"""docs/models.md, from the models to the plot."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gridwalk.experiments import load_study
from scipy import stats

GUIDE = Path(__file__).parents[2] / "docs" / "models.md"
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
VARYING = -31.311347  # log p(D), by quadrature over tau
POOLED = stats.multivariate_normal.logpdf(EFFECTS, cov=np.diag(ERRORS**2) + 25)


def test_the_guide_runs_as_printed(lab):
    guide = GUIDE.read_text(encoding="utf-8")
    for name, code in re.findall(r"^`([\w.]+)`:\n\n```python\n(.*?)```", guide, re.M | re.S):
        Path(name).write_text(code, encoding="utf-8")
    for command in re.findall(r"```sh\n(.*?)```", guide, re.S):
        subprocess.run(command, shell=True, check=True, env=lab.environment)
    study = load_study("race")
    assert not study.summary["failed"].any() and Path("forest.png").stat().st_size > 5000

    truths = study.runs.groupby("problem")[["truth", "true_log_evidence"]].first()
    assert truths["truth"].to_dict() == {"numpy": "exact", "numpyro": "exact", "pymc": "reference"}
    assert truths["true_log_evidence"].tolist() == pytest.approx(
        [POOLED, POOLED, VARYING], abs=2e-3
    )
    # A reference is random, and must be right to within the error that it states, in sds.
    floor = study.runs.query("problem == 'pymc'")["floor"].max()
    found = (
        study.parameters.query("problem == 'pymc'").groupby("parameter").first().loc[["mu", "tau"]]
    )
    assert (abs(found["true_mean"] - [4.396821, 3.597705]) < floor * found["true_sd"]).all()

    duels = study.verdicts.query("problem == 'pymc' and quantity == 'log_evidence'")
    assert set(duels.query("method == 'importance' or rival == 'importance'")["winner"]) == {
        "importance"
    }
    factors = study.bayes_factors.query("method == 'importance'")["log_bayes_factor"]
    gap = POOLED - VARYING
    assert sorted(factors) == pytest.approx([-gap, -gap, 0, 0, gap, gap], abs=0.02)
    assert f"a factor of {np.exp(gap):.1f}," in guide
