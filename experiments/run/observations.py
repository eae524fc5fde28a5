"""A number that is equal for equal observations, however a problem holds them."""

import hashlib
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np


def number_of(content: bytes) -> int:
    """Of 52 bits, so that it stays whole in a column of doubles."""
    return int(hashlib.sha256(content).hexdigest()[:13], 16)


def data_id(observed: Any) -> int | None:
    """None for what shows nothing: no data, or the zeros of a `simulate` that only stands in."""
    stands_in = type(observed) is np.ndarray and observed.dtype == float and not observed.any()
    content = b"" if stands_in else _content(observed)
    return number_of(content) if content else None


def _content(observed: Any) -> bytes:
    if observed is None:
        return b""
    if isinstance(observed, str):
        return observed.encode()
    if isinstance(observed, Mapping):
        parts = {str(name): _content(values) for name, values in observed.items()}
        if len(parts) > 1 and any(parts.values()):
            return repr(sorted(parts.items())).encode()
        return b"".join(parts.values())  # a single variable may go by any name
    if np.ma.isMaskedArray(observed):
        observed = np.ma.filled(observed.astype(float), np.nan)
    try:
        values = np.asarray(observed, dtype=float).squeeze()
        return str(values.shape).encode() + values.tobytes() if values.size else b""
    except (TypeError, ValueError):  # not a block of numbers
        pass
    try:
        return pickle.dumps(observed)
    except (pickle.PicklingError, AttributeError, TypeError):
        return b""
