"""Fold finished work into a study's tables, and rebuild any that are damaged."""

from ..checks import warn
from ..store.contents import TABLES
from ..store.damage import checksum, damaged_tables, set_aside
from ..store.folder import RUNS, Store
from ..store.manifest import FORMAT_VERSION


def finish(store: Store) -> None:
    if store.stale() or damaged_tables(store):
        with store.lock():
            _gather(store)


def _gather(store: Store) -> None:
    # A finished study is run again without these, and so without waiting for pandas.
    from ..store.rows import with_pieces, write_runs
    from ..tables.formats import to_csv
    from ..tables.study import from_rows
    from .printout import printout

    pieces, damaged = store.parts.all(), damaged_tables(store)
    if not (store.stale() or damaged):  # another sweep has done it meanwhile
        return
    if damaged and not (store.folder / RUNS).is_file():
        raise next(iter(damaged.values()))
    study = from_rows(store, pieces)
    files = {f"{name}.csv": to_csv(study.table(name), rounded=True).encode() for name in TABLES}
    lines = printout(study)
    for name, damage in damaged.items():
        warn(f"{damage.what}; it is rebuilt from the rows")
        set_aside(store, name)
    if study.manifest["format_version"] < FORMAT_VERSION and (store.folder / RUNS).is_file():
        warn(f"all tables now follow today's rules. The old ones are in {store.name}/.work/damaged")
        for name in files:
            set_aside(store, name)
    checksums = {RUNS: [write_runs(store, study.source("runs"))]}
    for name, content in files.items():
        store.write(name, content)
        checksums[name] = [checksum(name, content)]
    manifest = with_pieces(study.manifest, pieces)
    store.save({**manifest, "checksums": checksums, "printout": lines, "tables_current": True})
    for piece in pieces:
        piece.path.unlink()
