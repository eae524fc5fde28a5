"""Notice when a study's files are no longer those that were written."""

import hashlib
import lzma
import uuid

from ..checks import UserError
from .contents import TABLES
from .folder import Store
from .migrations import has_table


class Damaged(UserError):
    def __init__(self, name: str, fault: str) -> None:
        super().__init__(f"{name} {fault}; the study's command computes it again")
        self.what = f"{name} {fault}"


def checksum(name: str, content: bytes) -> str:
    if name.endswith(".csv"):
        content = content.replace(b"\r", b"")  # git on Windows changes line ends
    return hashlib.sha256(content).hexdigest()[:20]


def _content(store: Store, name: str) -> bytes:
    """A published study keeps its larger tables compressed."""
    plain, packed = store.folder / name, store.folder / f"{name}.xz"
    try:
        if packed.is_file() and not plain.is_file():
            return lzma.decompress(packed.read_bytes())
        return plain.read_bytes()
    except FileNotFoundError:
        raise Damaged(f"{store.name}/{name}", "is missing") from None
    except lzma.LZMAError:
        raise Damaged(f"{store.name}/{packed.name}", "is damaged") from None


def verified(store: Store, name: str) -> bytes:
    """A file's content. Format 1 has no checksums, so there only a missing file shows."""
    for _ in range(2):  # another sweep may be replacing it just now
        content = _content(store, name)
        accepted = store.manifest()["checksums"].get(name)
        if accepted is None or checksum(name, content) in accepted:
            return content
    raise Damaged(f"{store.name}/{name}", "is damaged or was edited")


def damaged_tables(store: Store) -> dict[str, Damaged]:
    """By file name. Tables that are about to be rewritten anyway do not count."""
    found, manifest = {}, store.manifest()
    for name in TABLES if manifest["tables_current"] else ():
        try:
            if has_table(name, manifest):
                verified(store, f"{name}.csv")
        except Damaged as damage:
            found[f"{name}.csv"] = damage
    return found


def set_aside(store: Store, name: str) -> None:
    """Move a file to .work/damaged, in case it holds something that its owner wants."""
    path = store.folder / name
    if path.exists():
        folder = store.work / "damaged"
        folder.mkdir(parents=True, exist_ok=True)
        path.replace(folder / f"{path.stem}-{uuid.uuid4().hex[:6]}{path.suffix}")
