"""The column `sketch`: what the figures of posteriors need of one estimate, as JSON.

The curves of the model are taken here too, because a report may not run the model's code.
"""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, logit

from ...methods import analytic
from ...methods.draws import Draws
from ...methods.interface import Array, Estimate, Sketch, Target
from ...methods.summaries import beta, sketch

_PAIRED_PARAMETERS, _PAIRED_DRAWS = 4, 300
_BINNED_DRAWS = 10_000  # enough for smooth bars, and quick to sort
_VISIBLE = 9  # nats below the peak


def picture(estimate: Estimate, target: Target) -> str | None:
    """A method's own sketch comes first, and its draws give whatever that leaves out."""
    sketches, pairs = [], None
    if estimate.sketch is not None and np.isfinite(np.asarray(estimate.mean, float)).all():
        first = estimate.sketch()
        sketches = [first, *first.others]
    if estimate.draws is not None and (target.dim > 1 or not sketches):
        with suppress(ValueError):  # such as no weight at all. A picture changes no status
            more, pairs = _of_draws(estimate.draws, skipped=len(sketches))
            sketches += more
    if not sketches:
        return None
    first, *others = map(_fields, sketches)
    return json.dumps(first | {"others": others, "pairs": pairs} | _model(target))


def _of_draws(draws: Draws, skipped: int) -> tuple[list[Sketch], list[list[float]] | None]:
    """Sketches of the parameters after the `skipped` ones, and points for the pair plot."""
    shown = Draws(draws.values[..., : sketch.MOST_PARAMETERS], draws.log_weights)
    if not np.isfinite(shown.values).all():
        raise ValueError("a draw is not finite")
    points = _of_equal_weight(shown, _BINNED_DRAWS)
    size = shown.values[..., 0].size
    sketches = [sketch.of_draws(own)._replace(size=size) for own in points.T[skipped:]]
    if not skipped and shown.log_weights is None:
        sketches[0] = sketch.of_chain(shown.values[..., 0], burn_in=0)
    paired = _of_equal_weight(shown, _PAIRED_DRAWS).T[:_PAIRED_PARAMETERS]
    return sketches, [_short(own, np.ptp(own)) for own in paired] if len(paired) > 1 else None


def _of_equal_weight(draws: Draws, size: int) -> Array:
    """[point, parameter]. Weighted points are repeated in proportion to their weight."""
    thinned = draws.thinned(size)
    points = thinned.values.reshape(-1, thinned.values.shape[2])
    if thinned.log_weights is None:
        return points
    if not np.isfinite(peak := thinned.log_weights.max()):
        raise ValueError("no draw has a finite weight")
    below = np.exp(thinned.log_weights[0] - peak).cumsum()
    return points[below.searchsorted((np.arange(size) + 0.5) / size * below[-1])]


def _short(values: Array, scale: float) -> list[float]:
    """With the digits that show a thousandth of `scale`, since every task stores a picture."""
    with np.errstate(all="ignore"):
        ratio = np.abs(values).max(initial=0) / np.float64(scale)
    digits = min(4 + math.ceil(math.log10(ratio)), 17) if 0.1 < ratio < math.inf else 17
    return [float(f"{value:.{digits}g}") for value in values.tolist()]


def _fields(own: Sketch) -> dict[str, Any]:
    edges, mass = np.asarray(own.edges, float), np.asarray(own.mass, float)
    bar = np.diff(edges).min(initial=np.inf)
    fields = {"kind": own.kind, "size": int(own.size), "edges": _short(edges, bar)}
    fields["mass"] = _short(mass, mass.max(initial=0))
    if own.trace is not None:
        fields["trace"] = _short(np.asarray(own.trace, float), bar * len(mass))
    if own.steps is not None:
        fields |= {"steps": np.asarray(own.steps).tolist(), "burn_in": int(own.burn_in)}
    return fields


@lru_cache(maxsize=16)  # the methods and budgets of a cell share their targets
def _model(target: Target) -> dict[str, Any]:
    """The log curves of a single probability, or the exact marginals of conjugate coins."""
    if target.dim > 1 and (form := target.conjugate) is not None:
        marginals = beta.sketch_of_coins(*(part[0] for part in analytic.update([form])))
        return {"marginals": [_fields(own) for own in (marginals, *marginals.others)]}
    if target.bounds.tolist() != [[0, 1]]:
        return {}
    curves = {"prior": target.log_prior, "likelihood": target.log_likelihood}
    curves["exact"] = target.log_density
    with suppress(Exception), np.errstate(all="ignore"):  # a model's fault is not its method's
        logits = np.linspace(-30, 30, 241)
        if (quantile := target.prior_transform) is not None:  # these find a narrow prior's peaks
            in_prior = logit(quantile(np.linspace(0.01, 0.99, 50)[:, None])).clip(-30, 30)
            logits = np.union1d(logits, in_prior)
        return {"log_curves": {name: _curve(own, logits) for name, own in curves.items()}}
    return {}


def _curve(log_height: Callable[[Array], Array], logits: Array) -> list[list[float]]:
    """Even values of θ across the range where the curve has its mass, and its log at each."""

    def log_mass(u: Array) -> Array:
        return log_height(expit(u)[:, None]) + log_expit(u) + log_expit(-u)

    values, ends = log_mass(logits), logits[[0, -1]]
    for _ in range(3):  # each looks up to 50 times closer, which is enough for 1e10 trials
        closer = np.linspace(ends[0], ends[1], 101)
        logits, order = np.unique(np.append(logits, closer), return_index=True)
        values = np.append(values, log_mass(closer))[order]
        [visible] = np.nonzero(values > np.nanmax(values) - _VISIBLE)
        ends = logits[[max(visible[0] - 1, 0), min(visible[-1] + 1, len(logits) - 1)]]
    edges = sketch.curve_edges(*expit(ends))
    theta = (edges[:-1] + edges[1:]) / 2
    return [_short(theta, edges[1] - edges[0]), log_height(theta[:, None]).round(4).tolist()]
