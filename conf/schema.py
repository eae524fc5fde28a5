"""The types and defaults of the config keys. docs/config.md explains them."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore


@dataclass
class Data:
    file: str | None = None
    outcome: str | None = None
    trials: str | None = None
    success: str | None = None
    by: str | None = None
    encoding: str | None = None
    thousands: str | None = None
    total_trials: int | None = None


@dataclass
class KeptDraws:
    replicates: float = 1
    size: float = 1000


@dataclass
class Config:
    # Counts are floats so that 1e6 is accepted; they are checked to be whole.
    n: Any = 14  # like z and budget, a number or a list
    z: Any = None
    proposal_sd: float = 0.1
    budget: Any = 1000
    gradient_cost: float = 2
    replicates: float = 200
    seed: int = 0
    methods: dict[str, Any] = field(default_factory=dict)
    prior: dict[str, Any] = field(default_factory=dict)
    problem: dict[str, Any] = field(default_factory=dict)
    data: Data = field(default_factory=Data)
    draws: KeptDraws = field(default_factory=KeptDraws)
    duels: dict[str, Any] = field(default_factory=dict)
    timeout: float = 3600
    out: str = "results/local/${now:%Y-%m-%d_%H-%M-%S_%f}"
    report: bool = True
    threads: int | None = None
    case: str | None = None


ConfigStore.instance().store(name="schema", node=Config)
