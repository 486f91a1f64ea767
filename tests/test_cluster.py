"""Folds, resamples and permutations on a Dask cluster on loopback."""

import os
import signal
import sys
import threading

import numpy as np
import pytest
from shortcuts import draw_no_figures
from support import SETS, outcome_tables, quick_signature, subtype_tables, write_cohort

import pathstrata as ps
from pathstrata.cli.main import main

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")
LOOPBACK = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}


class Watcher(distributed.SchedulerPlugin):
    """Counts the data and the tasks that reach the scheduler. It can kill the worker that starts a given task."""

    def __init__(self):
        self.data, self.started, self.fatal, self.pids, self.killed = [], 0, None, {}, threading.Event()

    def update_graph(self, scheduler, *, keys, **_):
        self.data += [key for key in keys if key.startswith("pathstrata-")]

    def transition(self, key, start, finish, **_):
        if finish == "processing" and key.startswith("batch_of"):
            self.started += 1
        if finish == "memory" and key.startswith("batch_of") and self.fatal and not self.killed.is_set():
            self.killed.set()
            os.kill(self.fatal, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster


@pytest.fixture
def watcher(cluster):
    watcher = Watcher()
    cluster.scheduler.add_plugin(watcher, name="watcher")
    yield watcher
    cluster.scheduler.remove_plugin("watcher")


def tables_of(folder):
    return {path.name: path.read_bytes() for path in [*(folder / "tables").iterdir(), folder / "model.json"]}


def test_the_command_gives_the_same_tables_on_one_core_two_or_a_cluster_that_loses_a_worker(
    cluster, watcher, tmp_path, monkeypatch
):
    draw_no_figures(monkeypatch)
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    cohort = write_cohort(tmp_path / "a", *outcome_tables(0, 60))
    command = ["signature", cohort, "--survival", "os", "--gene-sets", tmp_path / "sets.gmt", "--repeats", 2]
    command += ["--folds", 4, "--permutations", 19, "--random-signatures", 50, "--quiet"]
    watcher.fatal = cluster.workers[0].pid
    ways = {"one": ["--jobs", 1], "two": ["--jobs", 2], "cluster": ["--scheduler", cluster.scheduler_address]}
    for name, flags in ways.items():
        assert main([str(part) for part in [*command, *flags, "--out", tmp_path / name]]) == 0
    assert watcher.killed.is_set()
    assert watcher.started > 3
    assert tables_of(tmp_path / "one") == tables_of(tmp_path / "two") == tables_of(tmp_path / "cluster")


def test_subtypes_are_the_same_on_a_cluster(cluster, watcher):
    cohort, options = (
        ps.Cohort(*subtype_tables(0)),
        {"labels": "group", "survival": "os", "null_sets": 19, "resamples": 20},
    )
    here = ps.find_subtypes(cohort, SETS, **options)
    with ps.use_scheduler(cluster.scheduler_address):
        there = ps.find_subtypes(cohort, SETS, **options)
    assert watcher.started > 3
    assert there.summary == here.summary
    assert there.assignments.equals(here.assignments)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_data_are_sent_once_however_many_analyses_use_them(cluster, watcher, preset):
    cohorts = [ps.Cohort(*outcome_tables(seed, 60, name=name), name=name) for seed, name in enumerate("abc")]
    options = {"survival": "os", "preset": preset, "permutations": 19, "random_signatures": 0}
    with ps.use_scheduler(cluster.scheduler_address):
        first = ps.find_signature(cohorts, SETS, **options)
        sent = len(watcher.data)
        ps.find_signature(cohorts, SETS, seed=1, **options)
        sizes = {key: cluster.scheduler.tasks[key].nbytes for key in watcher.data}
    matrices = [key for key in watcher.data if 0 <= sizes[key] - cohorts[0].expression.to_numpy().nbytes < 100]
    assert len(matrices) == len(set(matrices)) == 3
    assert len(watcher.data) == sent + 1  # the second analysis adds only its own instructions
    assert np.array_equal(
        first.held_out.shuffled.null, ps.find_signature(cohorts, SETS, **options).held_out.shuffled.null
    )


def test_a_cluster_of_one_thread_does_the_work():
    cohort = ps.Cohort(*outcome_tables(0, 60))
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **LOOPBACK) as small:
        small.scheduler.add_plugin(watcher := Watcher())
        with ps.use_scheduler(small.scheduler_address):
            there = quick_signature(cohort, survival="os")
    assert watcher.started == 5
    assert there.summary == quick_signature(cohort, survival="os").summary


def test_a_scheduler_that_does_not_answer_is_refused_before_any_work(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("pathstrata.cluster._SECONDS_TO_CONNECT", 0.2)
    assert main(["demo", "--scheduler", "tcp://127.0.0.1:0", "--out", str(tmp_path / "out")]) == 2
    assert "No Dask scheduler answers at 'tcp://127.0.0.1:0'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
