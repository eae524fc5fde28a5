"""The short way to a job's config gives what Hydra's own does."""

import pytest
from gridwalk.experiments.cli.mends import quick_composer
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.utils import setup_globals
from hydra.types import RunMode
from omegaconf import OmegaConf


@pytest.mark.parametrize(
    "overrides",
    [
        "prior.a=2 budget=[1,2] +extra=3 ~methods.grid ++problem.n=5",
        "problem.dim=3 problem=gaussian +methods@methods.b=metropolis methods.b.burn_in=0.5",
        "prior.a=2 ++prior={a:3}",
    ],
)
def test_a_quick_config_is_hydras(overrides):
    setup_globals()
    loader = ConfigLoaderImpl(create_config_search_path("pkg://gridwalk.conf"))
    base = loader.load_configuration("config", ["hydra.job.name=mine"], RunMode.MULTIRUN)
    compose, out = quick_composer(loader, base), base.out
    compose([*overrides.split(), "seed=1"])
    quick = compose(overrides.split())
    own = loader.load_sweep_config(base, overrides.split())
    assert OmegaConf.to_yaml(quick) == OmegaConf.to_yaml(own) and quick.out == out
