"""Write tests/released/v1. This must be run with the release that it pins, 0.1.0 (commit 40e57e2), and no later code:

    PYTHONPATH=CHECKOUT_OF_THAT_RELEASE/src python scripts/write_released_fixtures.py

It needs only the embedded data. The study files in typed/ are its input, and it leaves them as they are.
"""

import contextlib
import gzip
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pathstrata as ps
from pathstrata.cli.main import main as command

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from affy import synthetic  # noqa: E402
from released.cases import leukaemia, prediction_cases, rescaled  # noqa: E402

COMMIT, SOURCE = "40e57e2", Path(ps.__file__).parent
STORE = TESTS / "released" / "v1"
ROWS = 20
TABLES = [
    "expression.tsv.gz",
    *(f"tables/{name}.tsv" for name in ("performance", "signature", "assignments", "pathways")),
]
LIGHT = {"permutations": 19, "repeats": 1, "folds": 3, "random_signatures": 0}
FEW = {"resamples": 20, "null_sets": 9, "null_draws": 99, "null_pairs": 200, "max_k": 3, "top_percent": 1}
MEN = "demo:leukaemia --where sex=M --gene-sets hallmark"
COMMANDS = {
    "export": "run export.toml",
    "signature": f"signature {MEN} --class molecular=BCR/ABL --max-genes 10 --compare data/weights.tsv --folds 3 "
    "--repeats 1 --permutations 19 --random-signatures 20",
    "subtypes": f"subtypes {MEN} --preset paper --labels lineage --top-percent 3 --pathway-p 0.05 --null-sets 9",
    "validate": "validate models/survival.json demo:leukaemia --where sex=F --survival relapse --random-signatures 20 "
    "--compare models/survival-paper.json",
    "merge": "merge demo:leukaemia --batch lineage",
    "cel": "cel data/arrays --cdf data/Toy.CDF.gz --method rma --features data/toy_features.tsv "
    "--clinical data/toy_clinical.tsv",
}
WHOLE = ("export", "cel")
EXPORT = """format_version = 1
[cohorts.women]
data = "data/women.csv.gz"
clinical = ["data/patients.csv", "data/follow_up.csv"]
features = "data/probes.tsv.gz"
samples_in = "rows"
decimal = "comma"
columns.fusion = { from = "Finding", values = { yes = "BCR/ABL" } }
endpoints.rfs = { time = "Follow-up", unit = "weeks", event = "Status", event_value = 2, censored_value = 1 }
[analyses.export]
type = "export"
"""


def write(path, content):
    path, data = Path(path), content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" and data[:2] != b"\x1f\x8b" else data)


def write_panel():
    """The women's values of a few genes, in files that need every reading option. Returns those genes."""
    women = leukaemia("F")
    ranked = leukaemia("M").expression.var(axis=1).sort_values(ascending=False).index
    hallmark = ps.read_gene_sets("hallmark")
    sets = {name: ranked[ranked.isin(hallmark[name])][:12] for name in list(hallmark)[::7]}
    write("data/sets.gmt", "".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))
    write(
        "data/weights.tsv",
        pd.Series([1, -1, 0.5, -2, 1], ranked[20:25]).to_csv(sep="\t", header=["weight"], index_label="gene"),
    )

    genes = {
        *ranked[:80],
        *(gene for members in sets.values() for gene in members),
        *ps.load_model("models/class.json").weights.index,
    }
    probes = pd.read_csv(SOURCE / "data/embedded/leukaemia/features.tsv.gz", sep="\t", index_col=0)
    probes = probes[probes["symbol"].isin(genes)]
    write("data/probes.tsv.gz", probes.to_csv(sep="\t"))
    linear = (2 ** women.measurements.loc[probes.index]).round(1).T
    write("data/women.csv.gz", linear.to_csv(sep=";", decimal=",", index_label="sample"))

    clinical = women.clinical.rename_axis("sample")
    patients = clinical.rename(columns={"lineage": "Cell", "molecular": "Finding", "age": "Age at diagnosis"})
    patients = patients[["Cell", "Finding", "Age at diagnosis"]].assign(Ward=np.resize(["east", "west"], len(clinical)))
    write("data/patients.csv", patients.to_csv(sep=";", decimal=","))
    start = pd.Timestamp("2000-01-15")
    follow_up = {
        "Follow-up": (clinical["relapse_days"] / 7).round(2),
        "Status": (clinical["relapse_event"] + 1).fillna(9).astype(int),
        "Remission": start,
        "Last seen": start + pd.to_timedelta(clinical["relapse_days"], "D"),
    }
    write("data/follow_up.csv", pd.DataFrame(follow_up).to_csv(sep=";", decimal=","))
    return sorted(genes)


def write_arrays(genes):
    scans = dict(list(synthetic.two_groups().items())[1:5])
    for name, cells in scans.items():
        write(f"data/arrays/{name}.CEL.gz", synthetic.binary_cel(cells))
    write("data/Toy.CDF.gz", synthetic.binary_cdf())
    write("data/toy_probes.tsv.gz", synthetic.probe_table().to_csv(sep="\t", index=False))
    tables = {
        "features": {"feature": synthetic.SETS, "symbol": np.repeat(genes, 2)[: len(synthetic.SETS)]},
        "clinical": {"sample": list(scans), "group": [name[0] for name in scans]},
        "studies": {"sample": list(scans), "study": ["one", "two"] * 2},
    }
    for name, columns in tables.items():
        write(f"data/toy_{name}.tsv", pd.DataFrame(columns).to_csv(sep="\t", index=False))


def trained_models():
    men, other = leukaemia("M"), rescaled("M")
    ids = list(men.clinical.index)
    # A second platform that lacks some genes, so that the model holds gaps.
    second = ps.Cohort(
        other.expression.drop(other.expression.index[::3])[ids[1::2]],
        men.clinical.loc[ids[1::2]],
        name="second",
        scale="log",
    )
    relapse, fusion = {"survival": "relapse", **LIGHT}, {"class_": "molecular=BCR/ABL", **LIGHT}
    loose = {"preset": "paper", "pathway_adjustment": "none", "gene_adjustment": "none", "pathway_p": 0.1}
    results = {
        "survival": ps.find_signature(men, "hallmark", max_genes=12, **relapse),
        "survival-platforms": ps.find_signature([men.subset(ids[::2]), second], "hallmark", max_genes=20, **relapse),
        "survival-strata": ps.find_signature(men, "hallmark", max_genes=12, stratify="lineage", **relapse),
        "survival-paper": ps.find_signature(men, "hallmark", gene_p=0.01, **loose, **relapse),
        "class": ps.find_signature(men, "hallmark", max_genes=12, **fusion),
        "class-paper": ps.find_signature(men, "hallmark", gene_p=1e-4, **loose, **fusion),
        "no-genes": ps.find_signature(men, "hallmark", preset="paper", **relapse),
        "subtypes": ps.find_subtypes(men, "hallmark", **FEW),
        "subtypes-paper": ps.find_subtypes(
            men, "hallmark", preset="paper", labels="lineage", top_percent=3, pathway_p=0.05, null_sets=9
        ),
        "no-subtypes": ps.find_subtypes(men, "hallmark", preset="paper", k=2, pathway_p=1e-30),
    }
    return {name: result.model for name, result in results.items()}


def write_model(name, model):
    Path("models").mkdir(exist_ok=True)
    model.save(f"models/{name}.json")
    if not name.startswith("no-"):
        tables = {case: model.predict(*given).head(ROWS) for case, given in prediction_cases().items()}
        table = pd.concat(tables, names=["case"]).reset_index(0)
        write(f"models/{name}.tsv.gz", table.to_csv(sep="\t", index=False, float_format="%.10g"))


def keep(path, content=None):
    """Models and summaries are stored gzipped, as are tables that are cut short."""
    packed = path.suffix == ".json" or (content is not None and path.suffix != ".gz")
    write(STORE / f"{path}{'.gz' * packed}", path.read_bytes() if content is None else content)


def keep_whole(folder):
    for path in sorted(Path(folder).rglob("*")):
        if path.is_file():
            keep(path)


def keep_results(folder):
    keep(folder / "summary.json")
    for path in (folder / name for name in TABLES if (folder / name).exists()):
        table = pd.read_csv(path, sep="\t", nrows=ROWS, dtype=str, keep_default_na=False)
        keep(path, table.to_csv(sep="\t", index=False))


def main():
    head = ["git", "rev-parse", "HEAD"]
    if not subprocess.run(head, cwd=SOURCE, capture_output=True, text=True).stdout.startswith(COMMIT):
        sys.exit(f"{SOURCE} is not in a checkout of commit {COMMIT}. Put the src of one in PYTHONPATH.")
    for name in ("data", "models", "outputs", "typed-outputs"):
        shutil.rmtree(STORE / name, ignore_errors=True)
    shutil.copytree(STORE / "typed", "typed")

    for name, model in trained_models().items():
        write_model(name, model)
    write_arrays(write_panel())
    write_model("weights", ps.load_model("data/weights.tsv"))
    write_model("built-in", ps.load_model("lung-prognosis-43"))
    keep_whole("data")
    keep_whole("models")

    write("export.toml", EXPORT)
    for name, line in COMMANDS.items():
        folder = Path("outputs", name)
        if command([*line.split(), "--out", str(folder), "--quiet"]):
            sys.exit(f"{line} failed.")
        if name in WHOLE:
            keep_whole(folder)
        else:
            keep(folder / "study.toml")
            keep_whole(folder / "inputs")
            if name == "validate":  # whose study file reads it
                keep(folder / "model.json")
            keep_results(folder)

    for study in sorted(Path("typed").glob("*.toml")):
        out = Path("typed-outputs", study.stem)
        for name in ps.run_study(study, out).folders:
            keep_results(out / name)
        keep(out / "summary.json")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main()
