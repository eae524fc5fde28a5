"""The estimator interface. Each estimator is in the module of its name."""

from .interface import Array, Conjugate, Estimate, Estimator, Target

__all__ = ["Array", "Conjugate", "Estimate", "Estimator", "Target"]
