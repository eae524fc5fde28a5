import pytensor
import pytest
from gridwalk.experiments.problems.models import numpyro_model, posing
from pytensor.compile.mode import Mode


@pytest.fixture
def quickly(monkeypatch):
    """Compile as little as possible. The walk-through and test_compiling.py compile as users do."""
    monkeypatch.setattr(posing, "_posed", {})
    monkeypatch.setattr(numpyro_model, "_SIZES", (64,))
    monkeypatch.setattr(numpyro_model, "_FEW_SIZES", (64,))
    with pytensor.config.change_flags(mode=Mode(linker="py", optimizer=None)):
        yield
