"""The rows on disk: the journal's pieces, and runs.parquet."""

import contextlib
import io
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..plan.config import COUNTS
from . import migrations
from .columns import KINDS
from .damage import Damaged, checksum, verified
from .folder import RUNS, Store
from .manifest import Manifest, expects_runs
from .pieces import Piece, merged

_PLACE = ["task", "group", "replicate"]
_PIECES_AT_ONCE = 64  # even one of a single row holds 0.1 MB until it is combined with others


def _read(source: Any, name: str) -> pa.Table:
    try:
        with pq.ParquetFile(source, page_checksum_verification=True) as file:
            return file.read().replace_schema_metadata()
    except FileNotFoundError:
        raise
    except (pa.ArrowException, OSError):
        raise Damaged(name, "is damaged") from None


def read_piece(store: Store, piece: Piece) -> pa.Table:
    return _read(piece.path, f"{store.name}/{piece.path.relative_to(store.folder)}")


def _frame(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas(ignore_metadata=True).astype(dict.fromkeys(COUNTS, "Int64"))
    return migrations.of_rows(frame)


def read_runs(store: Store) -> pd.DataFrame:
    """runs.parquet as it was laid out."""
    return _frame(_read(pa.BufferReader(verified(store, RUNS)), f"{store.name}/{RUNS}"))


def read_rows(store: Store, pieces: Sequence[Piece]) -> pd.DataFrame:
    """Each stored result once. Pieces first: one that vanishes meanwhile has been folded."""
    tables = []
    for start in range(0, len(pieces), _PIECES_AT_ONCE):
        read = []
        for piece in pieces[start : start + _PIECES_AT_ONCE]:
            with contextlib.suppress(FileNotFoundError):
                read.append(read_piece(store, piece))
        tables += [pa.concat_tables(read).combine_chunks()] if read else []
    manifest = store.manifest()
    frames = [read_runs(store)] if expects_runs(manifest) else []
    frames += [_frame(pa.concat_tables(tables))] if tables else []
    if not frames:
        return _frame(pa.schema(KINDS).empty_table())
    rows = pd.concat([frame[list(KINDS)] for frame in frames], ignore_index=True)
    if rows["timed_out"].notna().any():  # a later try, with more time, takes the row's place
        order = np.argsort(-rows["timed_out"].fillna(np.inf).to_numpy(), kind="stable")
        rows = rows.take(order).drop_duplicates(_PLACE).sort_index()
    return rows.drop_duplicates(_PLACE, ignore_index=True)


def write_runs(store: Store, runs: pd.DataFrame) -> str:
    """Returns the file's checksum. The manifest accepts it first, so that a kill is no damage."""
    content = io.BytesIO()
    runs.to_parquet(content, index=False, compression="zstd")
    manifest, mark = store.manifest(), checksum(RUNS, content.getvalue())
    if expects_runs(manifest):
        accepted = manifest["checksums"].get(RUNS) or [checksum(RUNS, verified(store, RUNS))]
        checksums = manifest["checksums"] | {RUNS: [*accepted, mark]}
        store.save({**manifest, "tables_current": False, "checksums": checksums})
    store.write(RUNS, content.getbuffer())
    return mark


def with_pieces(manifest: Manifest, pieces: Sequence[Piece]) -> Manifest:
    """The manifest once these pieces are part of runs.parquet."""
    done = defaultdict(list, {task: list(spans) for task, spans in manifest["done"].items()})
    hits = defaultdict(list, {task: list(own) for task, own in manifest["timed_out"].items()})
    for piece in pieces:
        if piece.limit:
            hits[piece.task].append([piece.start, piece.limit])
        else:
            done[piece.task].append([piece.start, piece.stop])
    merged_spans = {task: merged(spans) for task, spans in done.items()}
    return {**manifest, "done": merged_spans, "timed_out": dict(hits)}
