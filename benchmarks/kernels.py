"""Time the kernels beside their peers, on one simulated matrix of the signature paper's size.

Needs benchmarks/requirements.txt, and R with survival and sva. Prints a Markdown table.
"""

import argparse
import subprocess
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import gseapy
import numpy as np
import pandas as pd
from inmoose.pycombat import pycombat_norm
from joblib import cpu_count

import pathstrata as ps


def simulate(genes, samples, rng):
    batch = rng.integers(13, size=samples)
    shifts = rng.normal(0, 0.5, (genes, 13))[:, batch]
    risk = rng.normal(size=samples)
    values = rng.normal(7, 2, (genes, 1)) + shifts + rng.normal(size=(genes, samples))
    values += np.outer(rng.normal(0, 0.3, genes), risk)
    expression = pd.DataFrame(values, [f"G{n}" for n in range(genes)], [f"S{n}" for n in range(samples)])
    due, censored = rng.exponential(60 * np.exp(-risk / 2)), rng.uniform(6, 150, samples)
    clinical = pd.DataFrame({"time": np.ceil(np.minimum(due, censored)), "event": (due < censored) * 1, "batch": batch})
    sizes = rng.lognormal(4, 0.8, 229).clip(10, 400).astype(int)
    sets = {f"set{n}": rng.choice(expression.index, size, replace=False).tolist() for n, size in enumerate(sizes)}
    return expression, clinical, sets


def timed(work, repeats=1):
    """The best time of the repeats, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def run_r(expression, clinical):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expression.to_numpy().tofile(folder / "expression.bin")
        clinical.to_csv(folder / "clinical.csv")
        script = Path(__file__).with_name("kernel_peers.R")
        output = subprocess.run(
            ["Rscript", script, folder, str(cpu_count())], check=True, capture_output=True, text=True
        )
        print(output.stdout.splitlines()[-1])
        lines = (line.split() for line in (folder / "seconds.txt").read_text().splitlines())
        return {step: (float(seconds), np.fromfile(folder / f"{step}.bin")) for step, seconds in lines}


def run_gseapy(function, expression, sets, **options):
    seconds, result = timed(lambda: function(expression, sets, min_size=1, threads=cpu_count(), outdir=None, **options))
    table = result.res2d.pivot(index="Term", columns="Name", values="ES")
    return seconds, table.loc[list(sets), expression.columns].to_numpy(float)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, default=20_000)
    parser.add_argument("--samples", type=int, default=1916)
    parser.add_argument("--gsva", action="store_true", help="also time GSVA, which takes GSEApy many minutes")
    size = parser.parse_args()
    expression, clinical, sets = simulate(size.genes, size.samples, np.random.default_rng(2027))
    time_, event, batch = clinical.to_numpy().T
    print("; ".join(f"{name} {version(name)}" for name in ("pathstrata", "numpy", "numba", "gseapy", "inmoose")))

    r = run_r(expression, clinical)
    ssgsea = run_gseapy(gseapy.ssgsea, expression, sets, sample_norm_method="rank", no_plot=True)
    inmoose = timed(lambda: np.asarray(pycombat_norm(expression, batch)), repeats=3)
    sva = r["sva"][0], r["sva"][1].reshape(expression.shape, order="F")
    speed_only = {"GSEApy ssGSEA": (ssgsea[0], None)}
    kernels = {
        "Cox screen": (
            lambda: ps.cox_screen(expression, time_, event)["coef"],
            {"loop over `coxph.fit`": r["cox_loop"], "the same, forked on all cores": r["cox_forked"]},
        ),
        "FAIME": (lambda: ps.score_pathways(expression, sets, "faime"), speed_only),
        "ssGSEA": (lambda: ps.score_pathways(expression, sets, "ssgsea"), {"GSEApy ssGSEA": ssgsea}),
        "singscore": (lambda: ps.score_pathways(expression, sets, "singscore"), speed_only),
        "ComBat": (lambda: ps.combat(expression, batch), {"InMoose": inmoose, "sva": sva}),
    }
    if size.gsva:
        gsva = run_gseapy(gseapy.gsva, expression, sets)
        kernels["GSVA"] = (lambda: ps.score_pathways(expression, sets, "gsva"), {"GSEApy GSVA": gsva})
    print(f"\n| Kernel | One core, s | {cpu_count()} cores, s | Peer | Peer, s | Speed-up | Largest difference |")
    print("|---|---|---|---|---|---|---|")
    for name, (work, peers) in kernels.items():
        with ps.use_jobs(1):
            one_core, _ = timed(work, repeats=3)
        seconds, ours = timed(work, repeats=3)
        for peer, (peer_seconds, theirs) in peers.items():
            gap = "" if theirs is None else f"{np.abs(ours.to_numpy() - theirs).max():.0e}"
            times = f"{one_core:.2f} | {seconds:.2f} | {peer} | {peer_seconds:.1f}"
            print(f"| {name} | {times} | {peer_seconds / seconds:.1f}x | {gap} |", flush=True)


if __name__ == "__main__":
    main()
