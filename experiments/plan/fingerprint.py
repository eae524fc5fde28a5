"""Hashes of settings, and of the code and libraries behind a config's `_target_`.

Nothing is imported to find them. Comments, docstrings and layout do not count.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ..checks import UserError

_GRIDWALK = Path(__file__).parents[2]
_SITES = ("site-packages", "dist-packages")


class Code(NamedTuple):
    mark: str
    libraries: frozenset[tuple[str, str]]  # each with its version


class _Import(NamedTuple):
    level: int  # its leading dots
    path: tuple[str, ...]
    at_top: bool


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def is_built_in(spec: dict[str, Any]) -> bool:
    return str(spec.get("_target_")).startswith("gridwalk.")


def _statements(node: ast.AST) -> Iterator[Any]:
    yield node
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for child in vars(node).get(block, []):
            yield from _statements(child)


@lru_cache(maxsize=1024)
def _parsed(source: bytes, name: str) -> tuple[str, list[_Import]]:
    """A hash of what a module does, and what it imports."""
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise UserError(f"{name}, line {error.lineno}: {error.msg}") from None
    imports = []
    for node in list(_statements(tree)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, base = (0, "") if isinstance(node, ast.Import) else (node.level, node.module)
            for alias in node.names:
                path = tuple(filter(None, f"{base or ''}.{alias.name}".split(".")))
                imports.append(_Import(level, path, at_top=node.col_offset == 0))
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            documented = ast.get_docstring(node, clean=False) is not None
            node.body = node.body[documented:] or [ast.Pass()]
    return digest(ast.unparse(tree)), imports


def _files(folder: Path, path: tuple[str, ...]) -> list[Path]:
    """The modules that importing `path` runs: each package's, and then its own."""
    found = [folder / "__init__.py"]
    for name in path:
        folder = folder / name
        found += [folder / "__init__.py", folder.with_name(f"{name}.py")]
    return [file for file in found if file.is_file()]


def _is_own(file: Path) -> bool:
    return any(file.is_relative_to(_GRIDWALK / part) for part in ("methods", "experiments"))


def folder_of(package: str) -> Path | None:
    """Where a top-level module lies."""
    if package in sys.stdlib_module_names or package == "__main__":
        return None
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return None
    place = spec and (next(iter(spec.submodule_search_locations or []), None) or spec.origin)
    return Path(place).parent if place else None


@cache
def _distributions() -> Any:
    return metadata.packages_distributions()


def _versions(package: str) -> list[tuple[str, str]]:
    try:
        return [(package, metadata.version(package))]
    except metadata.PackageNotFoundError:  # it installs under another name
        return [(name, metadata.version(name)) for name in _distributions().get(package, [])]


class _Closure:
    """All that some modules import. A library counts by its version, and other code by its text."""

    def __init__(self, project: str) -> None:
        self.project = project  # read as text even where it is installed as a library
        self.marks: dict[Path, str] = {}
        self.libraries: set[str] = set()

    def add(self, path: tuple[str, ...]) -> None:
        if path[0] == "gridwalk":
            self._add_files(_files(_GRIDWALK, path[1:]))
        elif folder := folder_of(path[0]):
            if folder.name in _SITES:
                self.libraries.add(path[0])
            if folder.name not in _SITES or path[0] == self.project:
                self._add_files([f for f in _files(folder, path) if f != folder / "__init__.py"])

    def _add_files(self, files: list[Path]) -> None:
        if files and _is_own(files[-1]):
            # Our packages only name their contents, and `experiments` names the report as well.
            files = [file for file in files[-1:] if file != _GRIDWALK / "experiments/__init__.py"]
        for file in files:
            if file in self.marks:
                continue
            self.marks[file], imports = _parsed(file.read_bytes(), file.name)
            for level, path, at_top in imports:
                if level:
                    self._add_files(_files(file.parents[level - 1], path))
                elif at_top or not _is_own(file):  # our optional libraries shape no number
                    self.add(path)

    def code(self, name: str) -> Code:
        versions = (pair for package in self.libraries for pair in _versions(package))
        return Code(digest(name, sorted(self.marks.values())), frozenset(versions))


def of_target(target: str) -> Code:
    path = tuple(str(target).split("."))
    closure = _Closure(project=path[0])
    if len(path) > 1 and all(path):
        closure.add(path)
    if not closure.marks and not closure.libraries:
        raise UserError(f"cannot find the module of _target_ {target}")
    return closure.code(target)


def of_modules(names: set[str]) -> Code:
    closure = _Closure(project="")
    for name in sorted(names):
        closure.add(tuple(name.split(".")))
    return closure.code("")
