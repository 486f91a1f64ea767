"""Time the public functions on the demo cohort and at the signature paper's size. Prints Markdown tables.

Needs R with survival, pROC, riskRegression, genefilter and fastcluster. See kernels.py for the scores, ComBat and the
Cox screen, reading.py for `read_cohort`, and cel.py for `read_cel`.
"""

import subprocess
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from simulation import Simulation
from sklearn.metrics import adjusted_rand_score
from timing import header, row, timed, versions

import pathstrata as ps

HORIZON = 24


def statistics(x, clinical):
    """The genes x samples `x` is ranked by its first gene, and clustered on its first 200."""
    time, event, member = (clinical[name] for name in ("time", "event", "member"))
    risk, some, terms = x.iloc[0].rank(pct=True), x.iloc[:200], x.iloc[:20].T
    curve, tree, p = ps.kaplan_meier(time, event), ps.sample_tree(some), np.random.default_rng(0).random(len(x))
    counts = np.arange(10_000) % 20, 2000, 100, 20_000
    return {
        "fit_cox": lambda: ps.fit_cox(terms, time, event),
        "stepwise_cox": lambda: ps.stepwise_cox(terms, time, event),
        "kaplan_meier": lambda: ps.kaplan_meier(time, event),
        "survival_at": lambda: ps.survival_at(curve, HORIZON),
        "log_rank": lambda: ps.log_rank(time, event, member),
        "concordance": lambda: ps.concordance(time, event, risk),
        "uno_concordance": lambda: ps.uno_concordance(time, event, risk, HORIZON),
        "time_dependent_auc": lambda: ps.time_dependent_auc(time, event, risk, HORIZON),
        "brier_score": lambda: ps.brier_score(time, event, risk, HORIZON),
        "welch_t": lambda: ps.welch_t(x, member),
        "roc": lambda: ps.roc(member, risk),
        "adjust_p": lambda: ps.adjust_p(p, "bh"),
        "fisher_p": lambda: ps.fisher_p(*counts),
        "ease_p": lambda: ps.ease_p(*counts),
        "sample_tree": lambda: ps.sample_tree(some),
        "cut_tree": lambda: ps.cut_tree(tree, 4),
        "adjusted_rand_index": lambda: ps.adjusted_rand_index(event, member),
        "misallocated": lambda: ps.misallocated(event, member),
    }


def peers(x, clinical):
    with tempfile.TemporaryDirectory() as folder:
        x.to_numpy().tofile(Path(folder, "expression.bin"))
        clinical.to_csv(Path(folder, "clinical.csv"))
        command = ["Rscript", Path(__file__).with_name("function_peers.R"), folder, str(HORIZON)]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    found = {name: (peer, float(seconds)) for name, peer, seconds in (line.split("\t") for line in lines)}
    rand = timed(lambda: adjusted_rand_score(clinical["event"], clinical["member"]), 5)[0]
    return found | {"adjusted_rand_index": ("scikit-learn", rand)}


def analyses(cohorts, other, sets, survival, folder):
    """Each call by its name. Later ones use the results of earlier ones."""
    made, largest = {}, max(cohorts, key=lambda cohort: len(cohort.samples))
    x, halves = largest.expression.T, np.arange(len(largest.samples)) % 2
    outcome = largest.clinical.filter(regex=f"^{survival}_").iloc[:, :2].fillna(0)
    calls = {
        "read_gene_sets": ps.read_gene_sets,
        "demo_cohort": ps.demo_cohort,
        "inspect": lambda: ps.inspect(cohorts, sets),
        "merge_cohorts": lambda: ps.merge_cohorts([*cohorts, other]),
        "write_cohort": lambda: ps.write_cohort(made["merge_cohorts"], folder / "merged", force=True),
        "find_signature": lambda: ps.find_signature(cohorts, sets, survival=survival),
        "Signature.save": lambda: made["find_signature"].save(folder / "signature", force=True),
        "load_model": lambda: ps.load_model(folder / "signature/model.json"),
        "SignatureModel.predict": lambda: made["load_model"].predict(made["merge_cohorts"]),
        "validate": lambda: ps.validate(made["load_model"], other),
        "find_subtypes": lambda: ps.find_subtypes(cohorts, sets, survival=survival),
        "Subtypes.save": lambda: made["find_subtypes"].save(folder / "subtypes", force=True),
        "SubtypeModel.predict": lambda: made["find_subtypes"].model.predict(made["merge_cohorts"]),
        "validate_subtypes": lambda: ps.validate_subtypes(made["find_subtypes"].model, other),
        "PathwayScorer.fit_transform": lambda: ps.PathwayScorer(sets).fit_transform(x),
        "ComBatTransformer.fit_transform": lambda: ps.ComBatTransformer().fit_transform(x.assign(batch=halves)),
        "PrognosticSignature.fit": lambda: ps.PrognosticSignature(sets).fit(x, outcome),
        "DiagnosticSignature.fit": lambda: ps.DiagnosticSignature(sets).fit(x, outcome.iloc[:, 1]),
        "SubtypeClusterer.fit": lambda: ps.SubtypeClusterer().fit(x),
    }
    for name, call in calls.items():
        tracemalloc.start()  # in the first call, which also compiles
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        seconds, made[name] = timed(call)
        yield name, (seconds, round(peak / 1e6))


def demo():
    cohort = ps.demo_cohort()
    clinical = cohort.clinical.assign(
        time=cohort.clinical["relapse_days"] / 30, event=cohort.clinical["relapse_event"]
    ).dropna(subset=["time", "event"])
    clinical = clinical[["time", "event"]].assign(member=(clinical["lineage"] == "T") * 1)
    aside = np.arange(len(cohort.samples)) % 4 == 0
    parts = [cohort.subset(~aside)], cohort.subset(aside).annotated(name="a quarter")
    return (cohort.measurements[clinical.index], clinical), (*parts, ps.read_gene_sets(), "relapse")


def simulated():
    simulation = Simulation(features=54_675)
    x, clinical = simulation.pooled()
    clinical = pd.DataFrame(
        {"time": clinical["os_months"], "event": clinical["os_event"], "member": (clinical["subtype"] == "B") * 1}
    )
    (other,) = Simulation(150, simulation.features, cohorts=1, first_cohort=13).as_cohorts()
    return (x, clinical), (simulation.as_cohorts(), other, ps.GeneSets(simulation.gene_sets(229)), "os")


if __name__ == "__main__":
    versions("pathstrata", "numpy", "pandas", "scikit-learn")
    small, large = {}, {}
    for make in (demo, simulated):
        tables, study = make()
        theirs = peers(*tables)
        for name, call in statistics(*tables).items():
            peer, seconds = theirs.get(name, ("", None))
            small.setdefault(name, [peer]).extend([1000 * timed(call, 5)[0], 1000 * seconds if peer else ""])
        del tables
        with tempfile.TemporaryDirectory() as folder:
            for name, figures in analyses(*study, Path(folder)):
                large.setdefault(name, []).extend(figures)
    header("Function", "Peer", "Demo, ms", "Peer, ms", "Paper's size, ms", "Peer, ms")
    for name, cells in small.items():
        row(f"`{name}`", *cells)
    header("Function", "Demo, s", "Further MB", "Paper's size, s", "Further MB")
    for name, cells in large.items():
        row(f"`{name}`", *cells)
