"""The conjugate answer (Kruschke, Doing Bayesian Data Analysis, 2nd ed., chapter 6).

After z successes in n trials, a Beta(a, b) prior becomes Beta(z + a, n − z + b), and
p(D) = B(z + a, n − z + b) / B(a, b). A mixture updates component by component, and independent
coins multiply their evidence.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .interface import Array, Batched, Conjugate, Estimate, Target, skipped
from .summaries import beta


def update(forms: Sequence[Conjugate]) -> tuple[Array, Array, Array]:
    """Log weight × evidence, a and b of each posterior component: [data set, coin, component]."""
    prior = forms[0]
    z = np.array([form.successes for form in forms])[..., None]
    n = np.array([form.trials for form in forms])[..., None]
    a = z + prior.a
    b = (n - z) + prior.b
    log_evidence = beta.log_beta(a, b) - beta.log_beta(prior.a, prior.b)
    return np.log(prior.weights) + log_evidence, a, b


class Analytic(Batched):
    def estimate_batch(
        self, targets: Sequence[Target], budget: int, rngs: Sequence[np.random.Generator]
    ) -> list[Estimate]:
        forms = [form for target in targets if (form := target.conjugate) is not None]
        if not forms:
            return [skipped("nothing is conjugate")] * len(targets)
        log_weights, a, b = update(forms)
        log_evidence_by_coin, mean, sd, hdi_low, hdi_high = beta.summarise(log_weights, a, b)
        log_evidence = log_evidence_by_coin.sum(axis=1)
        return [
            Estimate(
                mean[i],
                sd[i],
                hdi_low[i],
                hdi_high[i],
                log_evidence[i],
                log_evidence_se=0.0,
                sketch=partial(beta.sketch_of_coins, log_weights[i], a[i], b[i]),
            )
            for i in range(len(forms))
        ]
