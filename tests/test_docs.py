"""The docs' links lead somewhere, and their guides run as printed."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from gridwalk.experiments import load_study

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "results/*.md", "results/*/*.md")
    for page in sorted(ROOT.glob(pattern))
]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_relative_link_resolves():
    assert ROOT / "docs/tour.md" in PAGES
    broken = [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)]
    assert broken == []


def test_a_missing_file_or_heading_is_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    links = "[a](#when-pd-is-0) [b](page.md#comment) [c](gone.md) [d](https://example.org)"
    page.write_text(f"## When `p(D)` is 0\n\n```sh\n# comment\n```\n\n{links}\n")
    assert list(broken_links(page)) == ["page.md#comment", "gone.md"]


def follow(name, lab):
    """Save the guide's files and run its commands. Returns what each command printed."""
    guide = (ROOT / "docs" / name).read_text(encoding="utf-8")
    for path, code in re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)```", guide, re.M | re.S):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(code, encoding="utf-8")
    return [
        subprocess.check_output(command, shell=True, env=lab.environment, text=True)
        for command in re.findall(r"```sh\n(.*?)```", guide, re.S)
    ]


@pytest.mark.slow
def test_the_plug_in_guide_runs_as_printed(lab):
    follow("plugins.md", lab)
    assert len(Path("laplace.py").read_text().splitlines()) <= 20
    race = load_study("race").verdicts.query("method == 'laplace' and quantity == 'log_evidence'")
    assert race.query("n == 1e6 and rival == 'metropolis'")["winner"].item() == "laplace"
    rates = load_study("rates").summary.set_index("method")
    assert rates.loc["adaptive_grid", "log_evidence_error_q90"].max() < 1e-9
    assert rates["hdi_error_median"].isna().all() and not rates["failed"].any()


def grid_against_chain(study):
    verdicts = load_study(study).verdicts
    return verdicts.query("quantity == 'mean' and method == 'grid' and rival == 'metropolis'")


@pytest.mark.slow
def test_the_tour_shows_what_it_says(lab):
    shutil.copytree(ROOT / "results/frontier", "results/frontier")
    *_, duels = follow("tour.md", lab)
    for figure in ("coin/figures/posteriors", "sweep/figures/win_map_mean", "sweep/figures/mixing"):
        assert Path(f"{figure}.png").exists()

    coin = load_study("coin").summary.set_index("method")
    assert coin.loc["grid", "mean_error_median"] < 1e-9
    assert coin.loc["metropolis", "mean_error_median"] < 0.1
    assert coin.loc["metropolis", "ess"] == pytest.approx(100, rel=0.2)

    flips = grid_against_chain("sweep")
    assert set(flips.query("n <= 1e5")["winner"]) == {"grid"}
    unhatched = flips.query("n == 1e7 and not both_wrong").set_index("proposal_sd")
    assert unhatched["winner"].to_dict() == {0.01: "metropolis"}

    coins = grid_against_chain("coins").set_index("dim")["winner"]
    assert coins.to_dict() == {1: "grid", 2: "grid", 4: "metropolis", 8: "metropolis"}

    today = load_study("today").summary.set_index(["method", "dim"])
    errors = today["mean_error_median"]
    assert errors[["grid", "metropolis"]].min() > 5 and errors["nuts"].max() < 0.1
    assert errors["adaptive_grid", 2] < 1e-6 and today.loc[("adaptive_grid", 8), "skipped"] == 10
    assert errors.xs(8, level="dim").idxmin() == "importance"

    assert "textbook grid" in duels and "best grid" in duels
