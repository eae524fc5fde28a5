"""Truths for problems that give none: by quadrature, or from two methods that agree."""
