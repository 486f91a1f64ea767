"""Time the kernels beside their peers, on a simulated matrix of the signature paper's size.

Needs benchmarks/requirements.txt, and R with survival and sva. Prints a Markdown table.
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import gseapy
import numpy as np
from inmoose.pycombat import pycombat_norm
from joblib import cpu_count
from simulation import Simulation
from timing import header, row, timed, versions

import pathstrata as ps


def run_r(expression, clinical):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expression.to_numpy().tofile(folder / "expression.bin")
        clinical.to_csv(folder / "clinical.csv")
        command = ["Rscript", Path(__file__).with_name("kernel_peers.R"), folder, str(cpu_count())]
        print(subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[-1])
        lines = (line.split() for line in (folder / "seconds.txt").read_text().splitlines())
        return {step: (float(seconds), np.fromfile(folder / f"{step}.bin")) for step, seconds in lines}


def run_gseapy(function, expression, sets, **options):
    seconds, result = timed(lambda: function(expression, sets, min_size=1, threads=cpu_count(), outdir=None, **options))
    table = result.res2d.pivot(index="Term", columns="Name", values="ES")
    return seconds, table.loc[list(sets), expression.columns].to_numpy(float)


def kernels(expression, clinical, sets):
    sets = ps.GeneSets(sets)
    scores = {"FAIME": "faime", "ssGSEA": "ssgsea", "singscore": "singscore", "z-score": "zscore", "GSVA": "gsva"}
    return {
        "Cox screen": lambda: ps.cox_screen(expression, clinical["os_months"], clinical["os_event"])["coef"],
        "ComBat": lambda: ps.combat(expression, clinical["batch"]),
        **{name: partial(ps.score_pathways, expression, sets, method) for name, method in scores.items()},
    }


def peers(expression, clinical, sets):
    """For each kernel, the time of each peer and its result, if that should equal ours."""
    r, by_sample = run_r(expression, clinical), expression.to_numpy().T.copy()
    ssgsea = run_gseapy(gseapy.ssgsea, expression, sets, sample_norm_method="rank", no_plot=True)
    ranking = {"GSEApy ssGSEA": (ssgsea[0], None), "one argsort": (timed(lambda: np.argsort(by_sample), 3)[0], None)}
    return {
        "Cox screen": {"loop over `coxph.fit`": r["cox_loop"], "the same, forked": r["cox_forked"]},
        "ComBat": {
            "InMoose": timed(lambda: np.asarray(pycombat_norm(expression, list(clinical["batch"]))), 3),
            "sva": (r["sva"][0], r["sva"][1].reshape(expression.shape, order="F")),
        },
        "FAIME": ranking,
        "ssGSEA": ranking | {"GSEApy ssGSEA": ssgsea},
        "singscore": ranking,
        "GSVA": {"GSEApy GSVA": run_gseapy(gseapy.gsva, expression, sets)},
    }


def beside_peers(simulation):
    tables = *simulation.pooled(), simulation.gene_sets(229)
    others, ours = peers(*tables), kernels(*tables)
    header("Kernel", "One core, s", f"{cpu_count()} cores, s", "Peer", "Peer, s", "Speed-up", "Largest difference")
    for name, own in others.items():
        repeats = 1 if name == "GSVA" else 5
        ps.score_pathways(tables[0].iloc[:, :9], tables[2], "gsva")  # compiles it
        with ps.use_jobs(1):
            one_core, _ = timed(ours[name], repeats)
        seconds, result = timed(ours[name], repeats)
        for peer, (their_seconds, theirs) in own.items():
            gap = "" if theirs is None else f"{np.abs(result.to_numpy() - theirs).max():.0e}"
            row(name, one_core, seconds, peer, their_seconds, f"{their_seconds / seconds:.1f}x", gap)


def other_inputs(samples):
    times = {}
    for rough in (False, True):
        simulation = Simulation(samples, rough=rough)
        tables = simulation.pooled()
        for count in (229, 10_000):
            work = kernels(*tables, simulation.gene_sets(count))
            column = f"{'Gaps and ties' if rough else 'Complete'}, {count:,} sets"
            times[column] = {name: timed(each, 1 if name == "GSVA" else 2)[0] for name, each in work.items()}
        del tables, work
    header(f"Seconds at {samples:,} samples", *times)
    for name in times[column]:
        row(name, *(each[name] for each in times.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1916)
    parser.add_argument("--no-peers", action="store_true", help="GSEApy alone takes many minutes")
    given = parser.parse_args()
    versions("pathstrata", "numpy", "numba", "gseapy", "inmoose")
    if not given.no_peers:
        beside_peers(Simulation(given.samples))
    other_inputs(given.samples)
