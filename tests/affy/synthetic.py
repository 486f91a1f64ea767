"""A small made-up chip, its arrays, and writers for each file format.

Run as a script, it writes them to a folder for scripts/make_cel_reference.R.
"""

import gzip
import io
import struct
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

REFERENCE = Path(__file__).parent / "reference"
SIDE = 52
SETS = [f"{number}_at" for number in range(98, 194)] + ["AFFX-a_at", "AFFX-b_at", "Z_at", "a_at"]
SIZES = np.array([16 if number % 4 == 0 else 11 for number in range(len(SETS))])
SET_OF_PAIR = np.repeat(np.arange(len(SETS)), SIZES)
SILENT, RAISED = SETS[:40], SETS[40:50]

_rng = np.random.RandomState(0)  # its stream is frozen, as R's stored values need
_places = _rng.permutation(SIDE * SIDE // 2)[: SIZES.sum()]
PM = _places % SIDE + 2 * SIDE * (_places // SIDE)
MM = PM + SIDE
BASES = _rng.choice(list("ACGT"), (len(PM), 25))
_stickiness = 0.25 * ((BASES == "C").sum(axis=1) - (BASES == "A").sum(axis=1))
_abundance = np.where(np.arange(len(SETS)) < len(SILENT), 0, 2 ** _rng.uniform(9, 13, len(SETS)))
_response = _rng.lognormal(0, 0.3, len(PM))


def scan(seed, raised=False, noise=0.15, signal=1.0, effects=1.0):
    """The cells of an array. SILENT sets have only background; `raised` has four times as much of RAISED."""
    rng = np.random.RandomState(seed)
    abundance = signal * effects * _abundance * np.where(np.isin(SETS, RAISED) & raised, 4, 1)
    specific = abundance[SET_OF_PAIR] * _response * rng.lognormal(0, noise, len(SETS))[SET_OF_PAIR]
    cells = rng.uniform(50, 100, SIDE * SIDE)
    for where, share in ((PM, 1), (MM, 0.1)):
        cells[where] = 50 + 2 ** (5 + _stickiness) * rng.lognormal(0, 0.3, len(PM)) + share * specific
    return np.minimum(cells * rng.uniform(0.7, 1.4), 60000).round()


def awkward_scan():
    """With saturated mismatches and tied scores."""
    cells = scan(99)
    cells[MM[SET_OF_PAIR == 60]] = 50000
    cells[MM[SET_OF_PAIR == 61][:5]] = 47000
    cells[PM[SET_OF_PAIR == 62][:4]], cells[MM[SET_OF_PAIR == 62][:4]] = 300, 200
    cells[PM[SET_OF_PAIR == 3][:6]], cells[MM[SET_OF_PAIR == 3][:6]] = 100, 100
    return cells


def _header(chip, side):
    return f"Cols={side}\nRows={side}\nTotalX={side}\nTotalY={side}\nOffsetX=0\nOffsetY=0\n" + (
        "GridCornerUL=0 0\nGridCornerUR=9 0\nGridCornerLR=9 9\nGridCornerLL=0 9\n"
        f"DatHeader=[0..46000]  scan \xb5:CLS=9 RWS=9 \x14  \x14 {chip}.1sq \x14  \x14 6\n"
        "Algorithm=Percentile\nAlgorithmParameters=Percentile:75\n"
    )


def text_cel(cells, chip="Toy", side=SIDE):
    lines = "".join(f"{n % side:3}\t{n // side:3}\t{value:.1f}\t1.0\t 16\n" for n, value in enumerate(cells))
    text = (
        f"[CEL]\nVersion=3\n\n[HEADER]\n{_header(chip, side)}\n[INTENSITY]\nNumberCells={len(cells)}\n"
        f"CellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n{lines}\n[MASKS]\nNumberCells=0\nCellHeader=X\tY\n\n"
        "[OUTLIERS]\nNumberCells=0\nCellHeader=X\tY\n"
    )
    return text.replace("\n", "\r\n").encode("latin-1")


def binary_cel(cells, chip="Toy", side=SIDE):
    texts = (_header(chip, side).encode("latin-1"), b"Percentile", b"Percentile:75")
    start = struct.pack("<5i", 64, 4, side, side, len(cells)) + b"".join(struct.pack("<i", len(t)) + t for t in texts)
    return start + bytes(16) + b"".join(struct.pack("<ffh", value, 1, 16) for value in cells)


def console_cel(cells, chip="Toy", side=SIDE):
    def string(data):
        return struct.pack(">i", len(data)) + data

    def wide(text):
        return struct.pack(">i", len(text)) + text.encode("utf-16-be")

    values = {f"affymetrix-cel-{name}": struct.pack(">i12x", side) for name in ("cols", "rows")}
    values["affymetrix-array-type"] = chip.ljust(50, "\0").encode("utf-16-be")
    header = string(b"affymetrix-calvin-intensity") + string(b"id") + wide("") + wide("en-US") + struct.pack(">i", 3)
    header += b"".join(wide(name) + string(value) + wide("type") for name, value in values.items()) + bytes(4)
    data = struct.pack(">BBiI", 59, 1, 1, 10 + len(header)) + header
    data += struct.pack(">IIi", 0, len(data) + 16, 2) + wide("")
    for name, column in (("Intensity", cells), ("StdDev", np.ones(len(cells)))):
        about = wide(name) + struct.pack(">iI", 0, 1) + wide(name) + struct.pack(">biI", 6, 4, len(cells))
        start = len(data) + 8 + len(about)
        data += struct.pack(">II", start, start + 4 * len(cells)) + about + column.astype(">f4").tobytes()
    return data


def _cells_of(number, pm, with_mm):
    """Atom, x, y, probe base and target base. The mismatch comes first in every other pair."""
    for atom, pair in enumerate(np.flatnonzero(number == SET_OF_PAIR)):
        base = BASES[pair, 12]
        target = "TGCA"["ACGT".index(base)]
        both = [(pm[pair], base), (pm[pair] + SIDE, target)][: 1 + with_mm]
        for cell, probe in both[:: (-1) ** atom]:
            yield atom, cell % SIDE, cell // SIDE, probe, target


def text_cdf(name="Toy", pm=PM, with_mm=True):
    text = f"[CDF]\nVersion=GC3.0\n\n[Chip]\nName={name}\nRows={SIDE}\nCols={SIDE}\nNumberOfUnits={len(SETS)}\n"
    text += f"MaxUnit={len(SETS)}\nNumQCUnits=0\nChipReference=\n"
    for unit, probe_set in enumerate(SETS, 1):
        cells = list(_cells_of(unit - 1, pm, with_mm))
        counts = f"NumAtoms={SIZES[unit - 1]}\nNumCells={len(cells)}\n"
        text += f"\n[Unit{unit}]\nName=NONE\nDirection=1\n{counts}UnitNumber={unit}\nUnitType=3\nNumberBlocks=1\n"
        text += f"\n[Unit{unit}_Block1]\nName={probe_set}\nBlockNumber=1\n{counts}StartPosition=0\nStopPosition=0\n"
        text += "CellHeader=X\tY\tPROBE\tFEAT\tQUAL\tEXPOS\tPOS\tCBASE\tPBASE\tTBASE\tATOM\tINDEX\n"
        for n, (atom, x, y, probe, target) in enumerate(cells, 1):
            text += f"Cell{n}={x}\t{y}\tN\tcontrol\t{probe_set}\t{atom}\t13\t{target}\t{probe}\t{target}\t{atom}\t0\n"
    return text.encode()


def binary_cdf(pm=PM, version=1):
    start = struct.pack("<iiHHiii", 67, version, SIDE, SIDE, len(SETS), 0, 0) + bytes(64 * len(SETS))
    units = []
    for number, (name, size) in enumerate(zip(SETS, SIZES, strict=True)):
        unit = struct.pack("<HBiiiiB", 1, 1, size, 1, 2 * size, number, 2)
        unit += struct.pack("<iiBBii64s", size, 2 * size, 2, 1, 0, 0, name.encode())
        for atom, x, y, probe, target in _cells_of(number, pm, True):
            unit += struct.pack("<iHHicc", atom, x, y, atom, probe.lower().encode(), target.encode())
        units.append(unit)
    offsets = len(start) + 4 * len(SETS) + np.cumsum([0, *map(len, units[:-1])])
    return start + offsets.astype("<i4").tobytes() + b"".join(units)


def probe_table():
    return pd.DataFrame(
        {
            "Probe Set Name": np.array(SETS)[SET_OF_PAIR],
            "Probe X": PM % SIDE,
            "Probe Y": PM // SIDE,
            "Probe Interrogation Position": 1,
            "Probe Sequence": ["".join(bases) for bases in BASES],
            "Target Strandedness": "Antisense",
        }
    )


def tar(members, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def r_package(name):
    """A source archive around one of the stored .rda files."""
    return tar(
        {"package/DESCRIPTION": b"", f"package/data/{name}.rda": (REFERENCE / f"{name}.rda").read_bytes()}, "w:gz"
    )


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" and data[:2] != b"\x1f\x8b" else data)
    return path


def write_arrays(folder, scans, form=binary_cel, chip="Toy"):
    for name, cells in scans.items():
        write(folder / f"{name}.CEL", form(cells, chip))
    return folder


def two_groups():
    return {f"{'b' if seed > 2 else 'a'}{seed}": scan(seed, raised=seed > 2) for seed in range(6)}


def write_chip(folder):
    probe_table().to_csv(write(folder / "probes.tsv", b""), sep="\t", index=False)
    return {
        "cdf": write(folder / "Toy.CDF", text_cdf()),
        "probes": folder / "probes.tsv",
    }


if __name__ == "__main__":
    write_chip(write_arrays(Path(sys.argv[1]), two_groups() | {"c": awkward_scan()}, text_cel))
