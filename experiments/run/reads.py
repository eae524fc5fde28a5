"""The files that plug-ins read, which shape their numbers as much as their code does."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..checks import UserError
from ..plan.data import sha256_of
from ..plan.fingerprint import folder_of
from ..plan.jobs import Job
from ..store.folder import OUR_NAMES, Store

_NOT_DATA = (".py", ".pyc", "__pycache__", ".egg-info", ".dist-info", "site-packages")
_WRITING = os.O_WRONLY | os.O_CREAT  # not r+, in which NumPy maps a file by default


class Reads:
    """Sees what Python opens in the user's folders. What compiled libraries open stays unseen."""

    def __init__(self) -> None:
        self._home, self._folders = Path.cwd(), set()
        self._opened: set[str] = set()  # since the last look
        self._written: set[str] = set()  # logs and caches, which are no input
        self._marks: dict[str, str | None] = {}  # None for what is not data

    def watch(self, job: Job) -> None:
        if not job.plug_ins:
            return
        if not self._folders:
            sys.addaudithook(self._notice)
        homes = (folder_of(target.partition(".")[0]) for target in job.plug_ins)
        self._folders |= {self._home, *filter(None, homes)}

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            paths = self._written if arguments[2] & _WRITING else self._opened
            paths.add(os.path.abspath(os.fsdecode(arguments[0])))
        elif event == "os.rename":
            self._written.add(os.path.abspath(os.fsdecode(arguments[1])))

    def taken(self) -> tuple[set[str], set[str]]:
        """What was opened since the last look, and what was written, for another process to add."""
        opened, self._opened = self._opened, set()
        return opened, self._written

    def add(self, opened: set[str], written: set[str]) -> None:
        self._opened |= opened
        self._written |= written

    def record(self, job: Job, store: Store) -> None:
        """A module may read a file once for all of its classes, so plug-ins share them all."""
        if not job.plug_ins:
            return
        opened, written = self.taken()
        for path in opened - self._marks.keys() - written:
            self._marks[path] = sha256_of(Path(path)) if self._is_data(Path(path), store) else None
        marks = {self._name(path): mark for path, mark in self._marks.items() if mark}

        def updated(old: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
            new = old | {user: marks | old.get(user, {}) for user in job.plug_in_names}
            return {user: self._inputs(files) for user, files in new.items()}

        if updated(known := store.manifest()["files_read"]) != known:
            with store.lock():
                manifest = store.manifest()
                store.save({**manifest, "files_read": updated(manifest["files_read"])})

    def _inputs(self, files: dict[str, str]) -> dict[str, str]:
        return {
            name: mark
            for name, mark in files.items()
            if str(self._home / name) not in self._written
        }

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._home) if Path(path).is_relative_to(self._home) else path

    def _is_data(self, path: Path, store: Store) -> bool:
        below = [path.relative_to(top) for top in self._folders if path.is_relative_to(top)]
        if not below or path.is_relative_to(sys.prefix) or not path.is_file():
            return False
        parts = min((own.parts for own in below), key=len)
        ours = any(path.is_relative_to(store.folder / name) for name in OUR_NAMES)
        return not ours and not any(p.startswith(".") or p.endswith(_NOT_DATA) for p in parts)


def refuse_edited_files(jobs: Sequence[Job], store: Store) -> None:
    users = {user for job in jobs for user in job.plug_in_names}
    by_user = store.manifest()["files_read"]
    for name, mark in {item for user in users for item in by_user.get(user, {}).items()}:
        if Path(name).is_file() and sha256_of(Path(name)) != mark:
            raise UserError(
                f"{name}, which a plug-in reads, has changed since its results went into "
                f"{store.name}; choose another out"
            )
