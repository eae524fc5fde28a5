"""The manifest's file states a config once, and gives every job back as it was."""

import json
from pathlib import Path

from gridwalk.experiments.plan.compose import plan_sweep
from gridwalk.experiments.plan.jobs import Planner
from gridwalk.experiments.store import brief
from gridwalk.experiments.store.folder import Store


def test_jobs_come_back_with_their_order_of_keys_and_their_types(lab):
    cells = (
        "prior=triangle",
        "methods=[grid,analytic]",
        "methods=[analytic,grid]",
        "+x=1",
        "+x=true",
    )
    jobs = list(map(lab.job, cells))
    planned = Store("study").planned(jobs)
    Store("study").register(jobs)
    assert len(planned["jobs"]) == 5
    assert json.dumps(Store("study").manifest()) == json.dumps(planned)
    assert json.loads(brief.as_text(planned)) == planned


def test_a_job_adds_only_what_it_changes(lab):
    _, jobs = plan_sweep({"seed": range(20)}, Planner())
    Store("study").register(jobs)
    _, *later = json.loads(Path("study/manifest.json").read_text())["jobs"].values()
    paths = {tuple(path) for changes in later for path, _ in changes}
    assert paths == {("config", "seed"), ("settings", "seed"), ("task_keys",)}
