"""The model that an estimator receives, and the meter that holds it to its budget."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .differences import Differences
from .draws import Array, parameter_names
from .functions import POINTS_PER_CALL, Functions, Fused, Opaque, Part

GRADIENT_COST = 2  # evaluations for a value with its gradient, unless a meter says otherwise
NAN_GRADIENT = "gradient gave NaN inside the bounds"


class Conjugate(NamedTuple):
    """Independent coins, each with the prior Σ weights[j] · Beta(a[j], b[j])."""

    weights: Array
    a: Array
    b: Array
    successes: Array
    trials: Array


class Density(Protocol):
    """A way to compute a model's density: NumPy `Functions`, or a compiled `Kernel`."""

    def at(self, points: Array, part: Part, bounds: Array, data: Any) -> Array:
        """A value for each of points[point, dim], and -inf outside the bounds."""
        ...

    @property
    def gradient(self) -> Any: ...

    def slopes_at(self, points: Array, data: Any) -> Array:
        """What `gradient` gives at points[point, dim] inside the bounds."""
        ...


class Compiled(Density, Protocol):
    """What a Target needs of `fast.density.Kernel`."""

    @property
    def function(self) -> Any: ...

    @property
    def constants(self) -> Array: ...

    def frozen(self) -> Self: ...


def frozen(values: ArrayLike) -> Array:
    """A read-only copy. Its memory is a `bytes`, so no flag makes it writable again."""
    array = np.asarray(values, dtype=float)
    return np.ndarray(array.shape, float, array.tobytes())


def _is_numeric(data: Any) -> bool:
    if type(data) in (list, tuple, range):  # not a named tuple, whose fields would be lost
        return all(map(_is_numeric, data))
    if isinstance(data, np.ndarray | np.generic):
        if data.dtype == object:
            return _is_numeric(data.tolist())
        return data.dtype.kind in "biuf" and not np.ma.isMaskedArray(data)
    return isinstance(data, Real)


def _own_copy(data: Any) -> Array | Opaque:
    if _is_numeric(data):
        try:
            return frozen(data)
        except ValueError:  # rows of unequal length make no array
            pass
    try:
        return Opaque(copy.deepcopy(data))
    except (TypeError, copy.Error) as error:
        raise ValueError(f"a Target keeps a copy of its data, and could not: {error}") from None


class _Model(NamedTuple):
    bounds: Array
    names: tuple[str, ...]
    density: Functions | Compiled
    data: Array | Opaque | None
    prior_transform: Callable[[Array], ArrayLike] | None
    conjugate: Conjugate | None
    differences: Differences
    simplexes: tuple[NDArray[np.intp], ...]

    def log_density(self, points: Array) -> Array:
        return self.density.at(points, "both", self.bounds, self.data)

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        if isinstance(self.density, Fused):
            return self.density.with_slopes(points)
        values, slopes = self.log_density(points), np.zeros(points.shape)
        alive = np.flatnonzero(np.isfinite(values))
        block = max(POINTS_PER_CALL // self.differences.price, 1)
        for first in range(0, len(alive), block):
            rows = alive[first : first + block]
            if self.density.gradient is None:
                slopes[rows] = self.differences.slopes(self.log_density, points[rows], values[rows])
            else:
                slopes[rows] = self.density.slopes_at(points[rows], self.data)
        return values, slopes


class Target:
    """A posterior to estimate: bounds, a normalised log prior and a log likelihood.

    `log_prior(theta)` and `log_likelihood(theta)` take an array of shape (points, dim), strictly
    inside `bounds`, and return one value per point. When `data` is given, the likelihood is called
    as `log_likelihood(theta, data)`. An array or list of numbers arrives with one row of data per
    point, so that one call serves many replicates; any other object arrives whole.
    `gradient`, called like the likelihood, gives that of their sum as (points, dim).
    `prior_transform` maps points of the unit cube to the prior.
    Each of `simplexes` has the columns[simplex, entry] of simplexes without their last entries.

    A Target never changes. It copies what it is given, and hands out only copies.
    """

    __slots__ = ("_model",)

    def __init__(
        self,
        bounds: ArrayLike,
        log_prior: Callable[..., ArrayLike] | None = None,
        log_likelihood: Callable[..., ArrayLike] | None = None,
        *,
        data: Any = None,
        prior_transform: Callable[[Array], ArrayLike] | None = None,
        conjugate: Conjugate | None = None,
        kernel: Compiled | Fused | None = None,
        names: Sequence[str] | None = None,
        gradient: Callable[..., ArrayLike] | None = None,
        simplexes: Sequence[ArrayLike] = (),
    ) -> None:
        pairs = np.array(bounds, dtype=float, ndmin=2)
        if pairs.shape[1:] != (2,) or not pairs.size or not (pairs[:, 0] < pairs[:, 1]).all():
            raise ValueError("bounds must be (low, high) pairs with low < high")
        data = None if data is None else _own_copy(data)
        if kernel is not None:
            if isinstance(data, Opaque):
                raise ValueError("a compiled kernel needs its data as an array of numbers")
            if gradient is not None:
                raise ValueError("a compiled kernel takes its gradient in the Kernel")
            density = kernel.frozen()
        elif log_prior is None or log_likelihood is None:
            raise ValueError("a Target needs both log_prior and log_likelihood")
        elif gradient is not None and not callable(gradient):
            raise ValueError(f"gradient must be a function, not {type(gradient).__name__}")
        else:
            density = Functions(log_prior, log_likelihood, gradient)
        conjugate = None if conjugate is None else Conjugate(*map(frozen, conjugate))
        names = parameter_names(names, len(pairs))
        pairs = frozen(pairs)
        differences = Differences(partial(density.at, part="prior", bounds=pairs, data=data), pairs)
        columns = tuple(np.array(own, dtype=np.intp, ndmin=2) for own in simplexes)
        self._model = _Model(
            pairs, names, density, data, prior_transform, conjugate, differences, columns
        )

    @property
    def dim(self) -> int:
        return len(self._model.bounds)

    @property
    def names(self) -> tuple[str, ...]:
        return self._model.names

    @property
    def bounds(self) -> Array:
        return frozen(self._model.bounds)

    @property
    def data(self) -> Any:
        data = self._model.data
        if isinstance(data, Opaque):
            return copy.deepcopy(data.content)
        return None if data is None else frozen(data)

    @property
    def conjugate(self) -> Conjugate | None:
        form = self._model.conjugate
        return None if form is None else Conjugate(*map(frozen, form))

    @property
    def kernel(self) -> Compiled | None:
        density = self._model.density
        return None if isinstance(density, Functions) else density.frozen()

    @property
    def prior_transform(self) -> Callable[[ArrayLike], Array] | None:
        transform = self._model.prior_transform
        return None if transform is None else partial(_on_copies, transform)

    @property
    def simplexes(self) -> list[NDArray[np.intp]]:
        return [columns.copy() for columns in self._model.simplexes]

    @property
    def has_gradient(self) -> bool:
        """Whether the model gives its gradient. If not, finite differences stand in."""
        return self._model.density.gradient is not None

    @property
    def gradient_cost(self) -> int:
        return GRADIENT_COST

    @property
    def gradient_price(self) -> int:
        """The evaluations that one value with its gradient costs here."""
        return self.gradient_cost if self.has_gradient else self._model.differences.price

    def log_prior(self, theta: ArrayLike) -> Array:
        """Costs nothing from the budget."""
        return self._evaluate(theta, "prior")

    def log_likelihood(self, theta: ArrayLike) -> Array:
        """Costs one evaluation per point."""
        return self._evaluate(theta, "likelihood")

    def log_density(self, theta: ArrayLike) -> Array:
        """Log prior plus log likelihood, -inf outside the bounds. One evaluation per point."""
        return self._evaluate(theta, "both")

    def log_density_and_gradient(self, theta: ArrayLike) -> tuple[Array, Array]:
        """Costs `gradient_price` per point. Where the density is zero, so is the gradient."""
        points, shape = self._points(theta)
        self.spend_gradients(len(points))
        values, slopes = self._model.with_slopes(points)
        if np.count_nonzero(np.isnan(slopes)):
            raise ValueError(NAN_GRADIENT)
        if len(shape) == 2:
            return values, slopes
        return values.reshape(shape[:-1])[()], slopes.reshape(shape)

    def _points(self, theta: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        """As points[point, dim], and the shape that they came in."""
        theta, dim = np.asarray(theta, dtype=float), self.dim
        if (shape := theta.shape)[-1:] != (dim,):
            raise ValueError(f"theta must have shape (..., {dim}), not {shape}")
        return theta if len(shape) == 2 else theta.reshape(-1, dim), shape

    def _evaluate(self, theta: ArrayLike, part: Part) -> Array:
        model, (points, shape) = self._model, self._points(theta)
        self.spend(0 if part == "prior" else len(points))
        values = model.density.at(points, part, model.bounds, model.data)
        return values if len(shape) == 2 else values.reshape(shape[:-1])[()]

    def spend(self, evaluations: int) -> None:
        """Evaluations are free until the target is `metered`."""

    def spend_gradients(self, gradients: int) -> None:
        """So are values with their gradients."""

    def note_zero_density(self) -> None:
        """Only a `metered` target remembers it."""

    def metered(self, budget: int, gradient_cost: int | None = None) -> "Metered":
        """A share of a metered target keeps its `gradient_cost`."""
        return Metered(self, budget, self.gradient_cost if gradient_cost is None else gradient_cost)


def _on_copies(transform: Callable[[Array], ArrayLike], u: ArrayLike) -> Array:
    return np.array(transform(np.array(u, dtype=float)), dtype=float)


class BudgetExceeded(Exception):
    pass


class Metered(Target):
    """A target as one estimate sees it: evaluations count from zero, and stop at the budget."""

    __slots__ = ("_budget", "_cost", "_evaluations", "_gradients", "_met_zero_density", "_source")

    def __init__(self, source: Target, budget: int, gradient_cost: int = GRADIENT_COST) -> None:
        cost = gradient_cost
        if isinstance(cost, bool) or not isinstance(cost, int | Integral) or cost < 1:
            raise ValueError(f"gradient_cost must be a whole number, at least 1, not {cost!r}")
        self._cost, self._gradients = int(cost), 0
        self._model, self._source = source._model, source
        self._budget, self._evaluations = budget, 0
        self._met_zero_density = False

    @property
    def budget(self) -> int:
        return self._budget

    @property
    def evaluations(self) -> int:
        """All that was charged, gradients included."""
        return self._evaluations

    @property
    def gradients(self) -> int:
        return self._gradients

    @property
    def gradient_cost(self) -> int:
        return self._cost

    @property
    def met_zero_density(self) -> bool:
        """Whether a walk or `log_densities` has met zero prior × likelihood inside the bounds."""
        return self._met_zero_density

    def note_zero_density(self) -> None:
        self._met_zero_density = True

    def spend(self, evaluations: int) -> None:
        if evaluations < 0:
            raise ValueError("evaluations cannot be given back")
        self._source.spend(evaluations)  # a method may meter a share of its own budget
        self._charge(evaluations)

    def spend_gradients(self, gradients: int) -> None:
        if gradients < 0:
            raise ValueError("gradients cannot be given back")
        self._source.spend_gradients(gradients)
        self._gradients += gradients
        self._charge(gradients * self.gradient_price)

    def _charge(self, evaluations: int) -> None:
        self._evaluations += evaluations
        if self._evaluations > self._budget:
            raise BudgetExceeded(f"asked for {self._evaluations} evaluations of {self._budget}")
