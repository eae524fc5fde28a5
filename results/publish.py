"""Copy what a reader opens, and what `gridwalk report` needs, from a study into results/.

python results/publish.py STUDY FOLDER [FIGURE …]
"""

import io
import json
import lzma
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
from gridwalk.experiments.store.brief import as_text
from gridwalk.experiments.store.damage import checksum
from PIL import Image

LARGEST_PLAIN = 40_000  # bytes; a larger table is compressed
LARGEST_WHOLE = 1_000_000  # and a still larger one is cut down to the rows that the report uses
PICTURE = re.compile(r"!\[(\w+)\].*\n\n.*\n*")  # with its caption


def abridged(name: str, content: bytes) -> bytes:
    table = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
    if "quantity" in table:
        table = table[table["quantity"].isin(["mean", "log_evidence"])]
    elif name == "parameters.csv":
        budgets = table["budget"].astype(int)
        table = table[budgets == budgets.max()]
    return table.to_csv(index=False, lineterminator="\n").encode()


def publish(study: Path, folder: Path, figures: list[str]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "figures").mkdir(parents=True)
    manifest = json.loads((study / "manifest.json").read_text(encoding="utf-8"))
    for table in study.glob("*.csv"):
        content = table.read_bytes()
        if len(content) > LARGEST_WHOLE:
            content = abridged(table.name, content)
            manifest["checksums"][table.name] = [checksum(table.name, content)]
        if len(content) > LARGEST_PLAIN:
            (folder / f"{table.name}.xz").write_bytes(lzma.compress(content, preset=9))
        else:
            (folder / table.name).write_bytes(content)
    for name in figures:
        picture = Image.open(study / "figures" / f"{name}.png").convert("RGB")
        picture.quantize().save(folder / "figures" / f"{name}.png", optimize=True)

    findings = (study / "findings.md").read_text(encoding="utf-8")
    kept = PICTURE.sub(lambda picture: picture[0] if picture[1] in figures else "", findings)
    (folder / "findings.md").write_text(kept.rstrip() + "\n", encoding="utf-8")

    manifest |= {"done": {}, "timed_out": {}}  # the rows are not published
    (folder / "manifest.json").write_text(as_text(manifest), encoding="utf-8")


if __name__ == "__main__":
    publish(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
