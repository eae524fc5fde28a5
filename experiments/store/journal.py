"""How a worker adds its results to a study."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .columns import KINDS, Rows
from .folder import Store


def write_piece(store: Store, task: str, units: range, batches: Sequence[Rows]) -> None:
    """A row that ran out of time must come alone, since the piece's name says so."""
    columns = {name: _column(name, batches) for name in KINDS}
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    with store.writing(store.parts.path(task, units, columns["timed_out"][0].as_py())) as file:
        pq.write_table(table, file, write_statistics=False, write_page_checksum=True)


def _column(name: str, batches: Sequence[Any]) -> pa.Array:
    """From Arrow's buffers, since `pa.array` would load pandas: half a second, and 60 MB."""
    kind = KINDS[name]
    if kind in ("string", "binary"):
        values = [value for batch in batches for value in batch[name]]
        present = np.array([value is not None for value in values])
        contents = [value.encode() if isinstance(value, str) else value or b"" for value in values]
        buffers = [np.cumsum([0, *map(len, contents)], dtype=np.int32), b"".join(contents)]
    else:
        numbers = np.concatenate([np.asarray(batch[name], dtype=float) for batch in batches])
        present = ~np.isnan(numbers)
        buffers = [np.where(present, numbers, 0).astype(kind)]
    buffers = list(map(pa.py_buffer, [np.packbits(present, bitorder="little"), *buffers]))
    return pa.Array.from_buffers(pa.type_for_alias(kind), len(present), buffers)
