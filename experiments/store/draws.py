"""The draws that a study keeps: NumPy archives under draws/, a stretch of replicates in each."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from ...methods.draws import Draws
from ..plan.fingerprint import digest
from .damage import Damaged
from .folder import Store
from .pieces import Piece

Place = tuple[str | None, int]  # group and replicate


def _entry(place: Place) -> str:
    group, replicate = place
    return f"{replicate}" if group is None else f"{replicate}_{digest(group)}"


def write_draws(
    store: Store, task: str, units: range, size: int, draws: Mapping[Place, Draws]
) -> None:
    """An archive without entries records that the method returned no draws."""
    arrays = {}
    for place, own in draws.items():
        arrays[f"{_entry(place)}.values"] = own.values
        arrays[f"{_entry(place)}.names"] = np.array(json.dumps(own.names))
        if own.log_weights is not None:
            arrays[f"{_entry(place)}.log_weights"] = own.log_weights
    with store.writing(store.draws.path(task, units, size)) as file:
        np.savez(file, **arrays)


@contextmanager
def _opened(store: Store, piece: Piece) -> Iterator[zipfile.ZipFile]:
    """Reading an entry checks it against its checksum."""
    try:
        with zipfile.ZipFile(piece.path) as archive:
            yield archive
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
        name = f"{store.name}/{piece.path.relative_to(store.folder)}"
        raise Damaged(name, "is damaged") from None


def check_draws(store: Store, piece: Piece) -> None:
    with _opened(store, piece) as archive:
        for entry in archive.infolist():
            archive.read(entry)


def read_draws(store: Store, task: str, place: Place) -> Draws | None:
    """The most that were kept."""
    prefix = f"{_entry(place)}."
    for piece in sorted(store.draws.of(task), key=lambda piece: -(piece.limit or 0)):
        with _opened(store, piece) as archive:
            arrays = {
                name.split(".")[1]: np.load(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
                if name.startswith(prefix)
            }
        if arrays:
            names = tuple(json.loads(arrays["names"].item()))
            return Draws(arrays["values"], arrays.get("log_weights"), names)
    return None
