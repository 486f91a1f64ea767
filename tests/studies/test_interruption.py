"""Real signals and a real limit on file size, at every step of replacing a study of two analyses."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from study_support import contents, study
from support import noise, write_cohort

import pathstrata as ps
from pathstrata.io.output import scratch_in

pytestmark = pytest.mark.slow

resource = pytest.importorskip("resource")

COMMAND = ["run", "second.toml", "--force", "--quiet", "--jobs", "1", "--out"]


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """The files of an earlier result, with one of the user's among them. second.toml would change all the others."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["first", "second"]):
        expression = noise(seed, 3 + 30 * seed)
        write_cohort(tmp_path / name, expression, expression.T.iloc[:, :1])
        study(f'cohorts.c.data = "{name}"\nanalyses.x.type = "export"\nanalyses.{name}.type = "export"', f"{name}.toml")
    ps.run_study("first.toml", "earlier")
    Path("earlier/x/notes.txt").write_text("mine")
    return contents("earlier")


def interrupt(signals):
    command = [sys.executable, Path(__file__).with_name("interrupt.py"), signals, *COMMAND, "{}"]
    *stopped, finished = map(int, subprocess.run(command, capture_output=True, check=True).stdout.split())
    assert finished == 0
    return stopped


def test_a_signal_at_any_step_leaves_the_earlier_result(earlier):
    stopped = interrupt("SIGINT,SIGTERM")
    assert set(stopped) == {130}
    assert len(stopped) > 2 * len(earlier)
    assert [number for number in range(1, len(stopped) + 1) if contents(str(number)) != earlier] == []


def test_after_a_kill_the_earlier_result_is_whole_or_the_next_run_restores_it(earlier):
    stopped, mixed = interrupt("SIGKILL"), 0
    assert set(stopped) == {-signal.SIGKILL}
    for folder in map(str, range(1, len(stopped) + 1)):
        left = {name: data for name, data in contents(folder).items() if not name.startswith(".pathstrata-")}
        assert left == earlier or "summary.json" not in left
        mixed += left != earlier
        with pytest.raises(ps.InputError, match="holds an earlier result"):
            ps.run_study("second.toml", folder)
        assert contents(folder) == earlier
    assert mixed


def test_a_killed_first_run_leaves_no_folder_and_the_next_one_tidies_up(earlier):
    program = "import os, sys; from pathstrata.cli.main import main; os.rename = lambda *_: os.kill(os.getpid(), 9); "
    done = subprocess.run([sys.executable, "-c", program + "main(sys.argv[1:])", *COMMAND, "new"])
    assert (done.returncode, Path("new").exists(), len(list(Path().glob(".pathstrata-*")))) == (-9, False, 1)
    ps.run_study("second.toml", "new")
    assert not list(Path().glob(".pathstrata-*"))


def test_the_work_of_a_run_that_is_still_going_is_left_alone(earlier):
    with scratch_in(Path("earlier"), Path("earlier")) as scratch:
        ps.run_study("second.toml", "earlier", force=True)
        assert scratch.exists()


@pytest.mark.parametrize("limit", [0, 20_000])
def test_a_full_disk_leaves_the_earlier_result(earlier, limit):
    done = subprocess.run(
        [sys.executable, "-m", "pathstrata", *COMMAND, "earlier"],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (done.returncode, "Cannot write earlier" in done.stderr) == (2, True)
    assert contents("earlier") == earlier
