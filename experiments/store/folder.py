"""The study folder.

Jobs only add pieces under .work/parts. Under a lock, gathering folds them into runs.parquet,
records that in the manifest, and only then deletes them. Every file appears whole, by a rename.
"""

import json
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import BaseFileLock, FileLock

from ..checks import UserError
from ..plan.data import Counted
from ..plan.jobs import Job, Task
from . import brief, migrations
from .contents import TABLES
from .manifest import FORMAT_VERSION, Manifest, empty, with_jobs
from .pieces import Shelf, gaps, merged

RUNS, TRUTHS = "runs.parquet", "truths"
CSV_FILES = tuple(f"{name}.csv" for name in TABLES)
_FOLDERS = ("figures", "draws", TRUTHS)
OUR_NAMES = ("manifest.json", RUNS, *CSV_FILES, "report.html", "findings.md", *_FOLDERS)
_last_read: dict[Path, tuple[Any, Manifest]] = {}


class Store:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.name = os.fspath(folder)  # as the user wrote it
        self.folder = Path(os.path.abspath(os.path.expanduser(folder)))
        self.work = self.folder / ".work"
        self.parts = Shelf(self.work / "parts", ".parquet")
        self.draws = Shelf(self.folder / "draws", ".npz")

    def exists(self) -> bool:
        return (self.folder / "manifest.json").is_file()

    def manifest(self) -> Manifest:
        """In today's format, and shared between callers: copy before changing."""
        if not self.exists():
            raise UserError(f"{self.name} holds no study: it has no manifest.json")
        with (self.folder / "manifest.json").open("rb") as file:
            stat = os.fstat(file.fileno())
            mark = stat.st_ino, stat.st_mtime_ns, stat.st_size
            known = _last_read.get(self.folder)
            if known is None or known[0] != mark:
                known = mark, self._parsed(file)
                _last_read.clear()
                _last_read[self.folder] = known
        return known[1]

    def _parsed(self, file: IO[bytes]) -> Manifest:
        try:
            written = json.load(file)
            if written["format_version"] <= FORMAT_VERSION:
                return migrations.of_manifest(written)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(f"{self.name}/manifest.json is damaged, or not gridwalk's") from None
        version = written["format_version"]
        raise UserError(f"{self.name} has format version {version}; upgrade gridwalk")

    def counted(self) -> dict[str, Counted]:
        return self.manifest()["data"] if self.exists() else {}

    def lock(self, name: str = "study") -> BaseFileLock:
        return FileLock(self.work / "locks" / name)

    @contextmanager
    def writing(self, name: str | Path) -> Iterator[IO[bytes]]:
        """A binary file that takes its name only once it is whole."""
        path, temporary = self.folder / name, self.work / f"{uuid.uuid4().hex}.tmp"
        self.work.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)

    def write(self, name: str, content: str | bytes | memoryview) -> None:
        with self.writing(name) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def save(self, manifest: Manifest) -> None:
        current = {**manifest, "format_version": FORMAT_VERSION}
        current["jobs"] = brief.shortened(manifest["jobs"])
        self.write("manifest.json", brief.as_text(current))

    def stale(self) -> bool:
        """Whether the tables lag behind the plan or the journal."""
        return bool(self.parts.all()) or not self.manifest()["tables_current"]

    def has_rows(self, task: str) -> bool:
        pieces, manifest = self.parts.of(task), self.manifest()
        return bool(pieces) or task in manifest["done"] or task in manifest["timed_out"]

    def missing(self, job: Job, task: Task) -> list[range]:
        """The units without a row, without draws that are to be kept, or with more time now."""
        pieces = self.parts.of(task.key)  # first: a piece may be folded meanwhile
        manifest = self.manifest() if self.exists() else empty()
        hits = [(piece.start, piece.limit) for piece in pieces if piece.limit]
        hits += manifest["timed_out"].get(task.key, [])
        given_up = [(unit, unit + 1) for unit, limit in hits if limit >= job.config["timeout"]]
        rows = [(piece.start, piece.stop) for piece in pieces if not piece.limit]
        rows += manifest["done"].get(task.key, [])
        size = job.config["draws"]["size"]
        draws = [(p.start, p.stop) for p in self.draws.of(task.key) if (p.limit or 0) >= size]
        lacking = gaps(rows + given_up, job.units) + gaps(draws + given_up, job.units_with_draws)
        return [range(*span) for span in merged(lacking)]

    def unfinished(self, jobs: Sequence[Job]) -> list[Job]:
        return [job for job in jobs if any(self.missing(job, task) for task in job.tasks)]

    def planned(self, jobs: Sequence[Job]) -> Manifest | None:
        """The manifest with these jobs, or None if it has them all."""
        if self.exists():
            return with_jobs(self.manifest(), jobs, self.has_rows, self.name)
        for name in OUR_NAMES:
            if (self.folder / name).exists() and not self.exists():  # or another sweep just began
                raise UserError(f"out: {self.name} is no study, but has a {name}; choose another")
        return with_jobs(empty(), jobs, self.has_rows, self.name)

    def register(self, jobs: Sequence[Job]) -> None:
        """Add jobs to the plan, unless that would mix or overwrite results."""
        if self.planned(jobs) is not None:
            with self.lock():
                if (manifest := self.planned(jobs)) is not None:
                    self.save(manifest)
