"""What several test files share: R's values, the real data, and simulated cohorts."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pathstrata as ps


def reference(name):
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text())


def floats(values):
    return np.array(values, dtype=float)


def real_data(*parts):
    if not os.environ.get("PATHSTRATA_TEST_DATA"):
        pytest.skip("PATHSTRATA_TEST_DATA is not set")
    return Path(os.environ["PATHSTRATA_TEST_DATA"], *parts)


def kegg():
    return ps.read_gene_sets(real_data("genesets", "kegg_2011_orgHs.symbols.gmt"))


GENES = [f"gene{number:03}" for number in range(600)]
SETS = {f"set{number:02}": GENES[20 * number : 20 * number + 20] for number in range(25)}


def noise(seed, samples, name="s"):
    rng = np.random.default_rng(seed)
    abundance = np.random.default_rng(0).normal(8, 1, (len(GENES), 1))
    ids = [f"{name}{number:03}" for number in range(samples)]
    return pd.DataFrame(abundance + rng.normal(0, 0.5, (len(GENES), samples)), GENES, ids)


def outcome_tables(seed, samples=120, effect=1.0, name="s"):
    """A hidden activity raises set00 and lowers set01. By `effect`, it shortens survival and makes a case."""
    rng = np.random.default_rng([seed, 1])
    expression = noise(seed, samples, name)
    activity = rng.normal(size=samples)
    expression.loc[SETS["set00"]] += 0.7 * activity
    expression.loc[SETS["set01"]] -= 0.7 * activity
    clinical = pd.DataFrame(index=expression.columns)
    for endpoint in ("os", "rfs"):
        due, censored = rng.exponential(36 * np.exp(-effect * activity)), rng.uniform(12, 160, samples)
        clinical[f"{endpoint}_months"] = np.minimum(due, censored).round(1)
        clinical[f"{endpoint}_event"] = (due <= censored).astype(int)
    other = rng.choice(["control", "benign"], samples)
    clinical["group"] = np.where(2 * effect * activity + rng.normal(size=samples) > 0, "case", other)
    clinical["age"] = rng.integers(40, 80, samples)
    clinical["stage"] = rng.choice(["IA", "IB", "II", "IIIA"], samples)
    return expression, clinical


def outcome_cohort(seed, samples=120, effect=1.0, name="s"):
    return ps.Cohort(*outcome_tables(seed, samples, effect, name), name=name)


def subtype_tables(seed, samples=60, name="s"):
    """Three groups that differ in set00, set01 and set02. Group c dies soonest."""
    rng = np.random.default_rng([seed, 2])
    expression = noise(seed, samples, name)
    group = rng.permutation(np.arange(samples) % 3)
    pattern = np.array([np.random.default_rng(gene).permutation([-1.5, 0, 1.5]) for gene in range(60)])
    expression.iloc[:60] += pattern[:, group]
    clinical = pd.DataFrame(
        {
            "group": np.array(["a", "b", "c"])[group],
            "os_years": rng.exponential(np.array([20, 8, 1])[group]).round(2),
            "os_event": rng.binomial(1, 0.85, samples),
        },
        expression.columns,
    )
    return expression, clinical


def quick_signature(cohorts, sets=SETS, **options):
    return ps.find_signature(cohorts, sets, **{"permutations": 19, "repeats": 1, "random_signatures": 0, **options})


def write_cohort(folder, expression, clinical):
    folder.mkdir()
    expression.to_csv(folder / "expression.tsv", sep="\t", index_label="gene")
    clinical.to_csv(folder / "clinical.tsv", sep="\t", index_label="sample")
    return folder
