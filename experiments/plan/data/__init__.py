"""The user's own data file, reduced to counts. A study never stores its rows."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any

from ...checks import UserError
from ..fingerprint import digest
from .options import Counts, Options


class Counted(Counts):
    id: str
    file: str
    sha256: str


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def count_file(config: Mapping[str, Any], one_coin: bool, known: Mapping[str, Counted]) -> Counted:
    """A file that is among the `known` ones is not read again."""
    options, file = Options(**config), config["file"]
    path = Path(file).expanduser()
    if not path.is_file():
        raise UserError(f"data.file: there is no file {file}")
    inside = path.resolve().is_relative_to(Path.cwd())
    name = os.path.relpath(path.resolve()) if inside else os.path.normpath(file)
    sha256 = sha256_of(path)
    id_ = digest(name, sha256, astuple(options)[1:], one_coin)
    if id_ in known:
        return known[id_]
    from .counting import count  # Arrow is slow to load

    try:
        return {"id": id_, "file": name, "sha256": sha256, **count(path, options, not one_coin)}
    except UserError as error:
        raise UserError(f"data.file {file}: {error}") from None
