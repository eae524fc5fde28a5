"""The truths that a study has worked out: a JSON file under truths/ for each data set."""

import json
from pathlib import Path
from typing import Any

from ..plan.fingerprint import digest
from .damage import Damaged
from .folder import TRUTHS, Store


def truth_path(store: Store, key: str) -> Path:
    return store.folder / TRUTHS / f"{key}.json"


def stored_truths(store: Store) -> list[Path]:
    return sorted((store.folder / TRUTHS).glob("*.json"))


def write_truth(store: Store, path: Path, record: dict[str, Any]) -> None:
    marked = record | {"checksum": digest(path.stem, record)}
    store.write(str(path), json.dumps(marked, indent=1) + "\n")


def read_truth(store: Store, path: Path) -> dict[str, Any]:
    try:
        record = dict(json.loads(path.read_bytes()))
        if record.pop("checksum") == digest(path.stem, record):
            return record
    except (ValueError, TypeError, KeyError):
        pass
    raise Damaged(f"{store.name}/{TRUTHS}/{path.name}", "is damaged or was edited")
