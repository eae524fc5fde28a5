"""The printout, the page and a notebook's display, from real runs."""

import html
from pathlib import Path

import pytest
from gridwalk.experiments.report.conclusion import conclusion
from gridwalk.experiments.report.page import write_report
from gridwalk.experiments.report.printout import HEIGHT
from gridwalk.experiments.report.race import Race
from gridwalk.experiments.store.folder import Store


@pytest.fixture(scope="module")
def study(shared_lab):
    cells = [f"z=6 n=9 prior.a={a} prior.b=3.5 replicates=8" for a in (2, 8.5)]
    return shared_lab.study(*cells)


def test_every_view_opens_with_the_conclusion_and_states_the_setting(study):
    sentences = conclusion(Race(study))
    assert sentences[1].startswith("Use analytic, which is exact here")
    printed = " ".join(" ".join(study.manifest["printout"]).split())
    assert printed.startswith(" ".join(sentences)) and repr(study).startswith(sentences[0])
    assert study._repr_html_().startswith(f"<p><b>{html.escape(sentences[0])}")
    setting = "Problem coin; prior beta(b = 3.5); n = 9; z = 6; proposal_sd = 0.1; prior.a = 2 and"
    assert setting in printed


@pytest.mark.slow
def test_a_selection_says_so_and_leaves_the_whole_report(study):
    (study.folder / "report.html").write_text("whole")
    write_report(Store(study.folder), ["errors"], ["prior.a=2"])
    assert (study.folder / "report.html").read_text() == "whole"
    assert not (study.folder / "figures").exists()
    for name in ("report.html", "findings.md"):
        text = Path(study.folder, "selection", name).read_text()
        figure = "<img" if name == "report.html" else "![errors]"
        order = [
            "Between grid",
            "only the part of the study where prior.a=2",
            figure,
            "Problem coin",
        ]
        assert sorted(order, key=text.index) == order and "only some of the figures" in text


@pytest.mark.slow
def test_the_printout_fits_a_screen_whatever_the_names(lab):
    names = "\n".join(f"{letter * 70},{i % 2}" for i, letter in enumerate("aabbbcccd"))
    Path("long.csv").write_text(f"g,y\n{names}\n")
    cell = "data.file=long.csv data.by=g budget=[20,40] replicates=6"
    lines = lab.study(f"{cell} prior.a=1", f"{cell} prior.a=2").manifest["printout"]
    assert len(lines) <= HEIGHT and max(map(len, lines)) <= 120
    assert any(line.startswith("metropolis: ") for line in lines)
