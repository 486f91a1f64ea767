import pytest
from support import SETS, outcome_tables, write_cohort

from pathstrata.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, in a folder with the cohorts a and b and the gene sets sets.gmt."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        write_cohort(tmp_path / name, *outcome_tables(seed, 60, name=name))
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    return lambda command: main([*command.split(), "--jobs", "1"])
