"""Before a run: take damaged results out of a study, so that they are computed again."""

from .damage import Damaged, set_aside, verified
from .draws import check_draws
from .folder import CSV_FILES, RUNS, Store
from .manifest import expects_runs
from .truths import read_truth, stored_truths


def forget_damaged(store: Store) -> list[str]:
    """Returns a line about each damaged file."""
    found = []
    with store.lock():
        checks = [(piece, check_draws) for piece in store.draws.all()]
        if pieces := store.parts.all():
            from .rows import read_piece  # pandas is slow to load

            checks += [(piece, read_piece) for piece in pieces]
        for piece, check in checks:
            try:
                check(store, piece)
            except Damaged as damage:
                found.append(f"{damage.what}; what it held is computed again")
                set_aside(store, str(piece.path))
        for path in stored_truths(store):
            try:
                read_truth(store, path)
            except Damaged as damage:
                found.append(f"{damage.what}; that truth is worked out again when it is needed")
                set_aside(store, str(path))
        manifest = store.manifest()
        try:
            if expects_runs(manifest):
                verified(store, RUNS)
        except Damaged as damage:
            kept = f"{store.name}/.work/damaged"
            found.append(f"{damage.what}; its rows are computed again. The old files are in {kept}")
            store.save(
                {**manifest, "done": {}, "timed_out": {}, "checksums": {}, "tables_current": False}
            )
            for name in (RUNS, *CSV_FILES):  # the tables may be all that is left of other jobs
                set_aside(store, name)
    return found
