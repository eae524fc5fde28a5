"""Problems: each draws data, poses a Target and knows the true answer."""

from .interface import Problem, Truth

__all__ = ["Problem", "Truth"]
