"""Time `pathstrata cel` beside R on six HG-U95A arrays, and measure its memory and time on larger studies.

Needs Linux, PATHSTRATA_TEST_DATA, 3 GB of disk, and R with affy and makecdfenv; gcrma is timed if it is installed.
Each figure is of a whole process, start-up included. Prints Markdown tables.
"""

import argparse
import os
import struct
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import pathstrata, run

from pathstrata.affy.cel_files import find_cel_files
from pathstrata.affy.chip import read_layout, read_sequences

DATA = Path(os.environ["PATHSTRATA_TEST_DATA"], "affy")
CDF, PROBES = DATA / "chip/HG_U95A.derived.CDF.gz", DATA / "chip/HG-U95Av2_probe_tab.gz"
DISTINCT = 60  # further arrays are links to these, to spare the disk


def cel(work, files, *options, method="gcrma", cdf=CDF, probes=PROBES, cache="cache"):
    chip = ["--cdf", cdf]
    if method == "gcrma":
        chip += ["--probes", probes]
    command = ["cel", files, "--method", method, *chip, *options]
    return pathstrata(*command, "--out", work / "out", "--force", PATHSTRATA_CACHE=work / cache)


def speed(work, repeats, jobs):
    peer = ["Rscript", Path(__file__).with_name("cel_peers.R")]
    run(*peer, "prepare", DATA, work)
    print("| Six HG-U95A arrays | Seconds | CPU seconds | Peak MB | R takes | Largest difference from R |")
    print("|---|---|---|---|---|---|")
    for method, peer_name in (("rma", "ReadAffy, rma, mas5calls"), ("gcrma", "ReadAffy, gcrma")):
        theirs = None
        if method == "rma" or (work / "hgu95aprobe").exists():
            r_seconds, *rest = min(run(*peer, method, DATA, work) for _ in range(repeats))
            theirs = np.fromfile(work / "values.bin")
            print(f"| R: {peer_name} | {r_seconds:.1f} | {rest[0]:.1f} | {rest[1]:.0f} | | |")
        else:
            print("| R: gcrma is not installed | | | | | |")
        for label in ("first use of the chip", "chip cached"):
            seconds, cpu, peak = min(
                cel(work, DATA / "cel/u95a", *jobs, method=method, cache=f"{method}{n}") for n in range(repeats)
            )
            ours = pd.read_table(work / "out/expression.tsv.gz", index_col=0).to_numpy().ravel()
            versus = " | " if theirs is None else f"{r_seconds / seconds:.1f}x | {np.abs(ours - theirs).max():.0e}"
            print(f"| {method.upper()} and calls, {label} | {seconds:.1f} | {cpu:.1f} | {peak:.0f} | {versus} |")


def write_study(folder, scans, chip, count):
    """Binary CEL files: the real scans, with noise of their own. Also a table that deals them to 13 studies."""
    folder.mkdir()
    rng, side = np.random.default_rng(count), round(len(scans[0]) ** 0.5)
    header = f"Cols={side}\nRows={side}\nDatHeader= {chip}.1sq\n".encode()
    cells = np.zeros(side**2, [("mean", "<f4"), ("rest", "V6")])
    names = [f"array{number:04}.CEL" for number in range(count)]
    for number, name in enumerate(names):
        if number >= DISTINCT:
            (folder / name).hardlink_to(folder / names[number % DISTINCT])
            continue
        cells["mean"] = np.minimum(scans[number % len(scans)] * rng.lognormal(0, 0.1, side**2), 65000).round(1)
        start = struct.pack("<6i", 64, 4, side, side, side**2, len(header))
        (folder / name).write_bytes(start + header + bytes(24) + cells.tobytes())
    pd.DataFrame({"file": names, "study": np.arange(count) % 13}).to_csv(folder / "studies.csv", index=False)
    return folder


def plus_2_chip(work, scans):
    """A chip with the grid and the 54,675 probe sets of HG-U133 Plus 2, and 11 of the real pairs in each set."""
    side, sets, size = 1164, 54_675, 11
    layout = read_layout(CDF)
    known, bases = read_sequences(PROBES).of_pairs(layout, PROBES)
    source = np.arange(sets * size) % len(bases)
    cells = np.column_stack([layout.pm[known], layout.mm[known]])[source].ravel()
    letters = np.frombuffer(b"ACGT", "S1")[bases[source]].view("S25").ravel().astype(str)
    y, x = np.divmod(np.arange(len(cells)), side)
    names = [f"{number}_at" for number in range(sets)]
    probes = {"Probe Set Name": np.repeat(names, size), "x": x[::2], "y": y[::2], "sequence": letters}
    pd.DataFrame(probes).to_csv(work / "large.tsv", sep="\t", index=False)
    with (work / "large.cdf").open("w") as cdf:
        cdf.write(f"[CDF]\n[Chip]\nName=Large\nRows={side}\nCols={side}\nNumberOfUnits={sets}\n")
        for unit, name in enumerate(names):
            cdf.write(f"[Unit{unit}]\nUnitType=3\n[Unit{unit}_Block1]\nName={name}\nNumCells={2 * size}\n")
            cdf.write("CellHeader=X\tY\tPBASE\tTBASE\tATOM\n")
            for n, cell in enumerate(range(2 * size * unit, 2 * size * (unit + 1))):
                cdf.write(f"Cell{n + 1}={x[cell]}\t{y[cell]}\t{'TA'[n % 2]}\tA\t{n // 2}\n")
    return [np.resize(scan[cells], side**2) for scan in scans], {
        "cdf": work / "large.cdf",
        "probes": work / "large.tsv",
    }


def scaling(work, sizes, plus_2, jobs):
    scans = [file.read()[0] for file in find_cel_files([DATA / "cel/u95a"])[0]]
    studies = [("HG_U95A", scans, {}, count) for count in sizes]
    if plus_2:
        studies.append(("Large", *plus_2_chip(work, scans), plus_2))
    cel(work, DATA / "cel/u95a", *jobs)  # fills the cache
    print("\n| GCRMA, calls and ComBat | Arrays | Seconds | CPU seconds | CPU seconds per array | Peak MB |")
    print("|---|---|---|---|---|---|")
    for chip, real, files, count in studies:
        folder = write_study(work / f"{chip}{count}", real, chip, count)
        seconds, cpu, peak = cel(work, folder, "--studies", folder / "studies.csv", *jobs, **files)
        name = "size of HG-U133 Plus 2" if files else "HG-U95A"
        print(f"| {name} | {count:,} | {seconds:.0f} | {cpu:.0f} | {cpu / count:.3f} | {peak:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each timing beside R; 0 for none")
    parser.add_argument("--arrays", type=int, nargs="*", default=[60, 600], help="study sizes, from 26")
    parser.add_argument("--plus-2", type=int, metavar="N", help="also N arrays of that size; 1916 need 12 GB of disk")
    parser.add_argument("--jobs", metavar="N")
    options = parser.parse_args()
    jobs = ["--jobs", options.jobs] if options.jobs else []
    with tempfile.TemporaryDirectory() as name:
        if options.repeats:
            speed(Path(name), options.repeats, jobs)
        scaling(Path(name), options.arrays, options.plus_2, jobs)


if __name__ == "__main__":
    main()
