"""How often patients are called, and called wrongly, when samples or their reference are not what a model needs.

    python benchmarks/patient_calls.py [DRAWS [SEED]]

The first table plants a class or a risk in real tumours, with the patients of each draw unseen in training. `Same` is
the same patients on the training platform, rightly labelled. The second table has real outcomes on real platforms.
Shares are of all patients. A refusal calls nobody.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from design_support import DATA, DEATH, SETS, cohort, survival, trained, tumours
from threadpoolctl import threadpool_limits

import pathstrata as ps
from pathstrata.outcomes.binary import BinarySpec

MODELS = 12
CLEAR = 2  # SDs between the classes, in training and on the other platform
KIND, RECEPTOR = BinarySpec(target=("kind", "case")), BinarySpec(target=("er", "1"))
ER = [
    "collection/breast_scanb_400",
    "collection/breast_gse3143",
    "collection/breast_gse1992",
    "collection/breast_gse4335",
]
SURVIVAL = {
    "glioma": ["cohorts/glioma_freije", "cohorts/glioma_phillips", "cohorts/glioma_ducray", "cohorts/glioma_vital"],
    "lung": ["cohorts/lung_tcga_luad", "cohorts/lung_beer_michigan", "cohorts/lung_gse50081"],
    "breast": ["collection/breast_nki295", "collection/breast_scanb_400", "collection/breast_gse3143"],
    "ovarian": [f"collection/ovarian_{name}_panel" for name in ("tcga", "gse9891", "gse26712", "emtab386")],
}


@dataclass(frozen=True)
class World:
    """Models of one planted program, and the `patients` that they have not seen, before it is planted."""

    patients: pd.DataFrame
    program: pd.Series
    classifier: ps.SignatureModel
    from_counts: ps.SignatureModel
    prognostic: ps.SignatureModel
    published: ps.SignatureModel

    def draw(self, rng, *activities):
        """A table of other patients for each array."""
        order = np.split(rng.permutation(self.patients.columns), np.cumsum(list(map(len, activities))))
        return [self.patients[ids] + np.outer(self.program, own) for ids, own in zip(order, activities, strict=False)]


def make_world(rng):
    table = tumours(rng, 300).iloc[: rng.choice([400, 1000])]
    measured = [own for genes in SETS.values() if len(own := table.index.intersection(list(genes))) >= 12]
    genes, program = measured[rng.integers(len(measured))][:30], pd.Series(0.0, table.index)
    signs = np.where(rng.random(len(genes)) < rng.choice([0.5, 0.8, 1]), 1, -1)
    program[genes] = rng.uniform(1.2, 2.2) * signs * table.loc[genes].std(axis=1)
    count = min(table.shape[1] - 80, 100)
    training, member, risk = table.iloc[:, :count], mix(rng, count), rng.normal(size=count)
    classes, labels = training + np.outer(program, member), {"kind": np.where(member, "case", "control")}
    size = int(rng.choice([20, 100]))
    counts = ps.Cohort(
        as_counts(rng, classes), pd.DataFrame(labels, classes.columns), scale="counts", keep_symbols=True
    )
    return World(
        table.iloc[:, count:],
        program,
        trained(cohort(classes, labels), KIND, max_genes=size),
        trained(counts, KIND, max_genes=size),
        trained(cohort(training + np.outer(program, risk / 2), survival(rng, risk)), DEATH, max_genes=size),
        trained(cohort(classes, labels), KIND, max_genes=size, standardise="cohort"),
    )


def mix(rng, count):
    return rng.permutation(count) < round(count * rng.uniform(0.3, 0.7))


def as_counts(rng, table):
    """None is 0, so one column looks like intensities."""
    shares = 2**table / (2**table).sum()
    return (shares * rng.uniform(2e6, 2e7, table.shape[1])).round() + 1


def another_platform(rng, genes):
    """Each gene gets its own level and gain."""
    level, gain = rng.normal(rng.normal(), rng.uniform(0.5, 1.5), (genes, 1)), rng.uniform(0.8, 1.2, (genes, 1))
    return lambda table: gain * table + level


def calls(model, table, reference=None, labels=None, scale="log"):
    """1 for high, 0 for low and NaN for none. `labels` are the reference's."""
    clinical = (
        None if labels is None else pd.DataFrame({"kind": np.where(labels, "case", "control")}, reference.columns)
    )
    options = {"scale": scale, "keep_symbols": True}
    try:
        basis = None if reference is None else ps.Cohort(reference, clinical, **options)
        return as_numbers(model.predict(ps.Cohort(table, **options), basis))
    except ps.InputError:
        return np.full(table.shape[1], np.nan)


def as_numbers(predictions):
    return predictions["group"].map({"low": 0.0, "high": 1.0}).to_numpy(float)


def designs(rng, world, folder):
    """For each design its name, the truth, the calls, and the calls on the training platform."""
    model, moved = world.classifier, another_platform(rng, len(world.program))
    truth, known = mix(rng, rng.integers(12, 31)), mix(rng, rng.integers(15, 51))
    new, reference = world.draw(rng, truth, known)
    same, shift = calls(model, new), rng.choice([-1, 1]) * rng.uniform(0.5, 3)
    yield "Shifted from the reference", truth, calls(model, new + shift, reference), same
    yield "Another platform than the reference", truth, calls(model, moved(new), reference, known), same
    yield "One patient, shifted", truth[:1], calls(model, new.iloc[:, :1] + shift, reference, known), same[:1]
    panel, known_panel = new.loc[model.gene_names], reference.loc[model.gene_names]
    yield "Panel shifted from its reference", truth, calls(model, panel + shift, known_panel, known), same
    yield "Panel shifted from the training data", truth, calls(model, panel + shift), same
    lone = panel.iloc[:, :1] + shift
    yield "One patient's panel, shifted", truth[:1], calls(model, lone, known_panel, known), same[:1]
    lost = rng.permutation(model.gene_names)[: round(rng.uniform(0.2, 0.8) * len(model.genes))]
    yield "20 to 80% of the genes", truth, calls(model, moved(new).drop(lost), moved(reference).drop(lost), known), same
    some = rng.random(len(truth)) < rng.uniform(0.1, 0.5)
    yield "Some samples shifted", truth, calls(model, new + shift * some), same
    two = moved(new) + shift * some
    yield "Two batches as their own reference", truth, calls(model, two, two), same
    ct = 35 - new + new.mean(axis=None) - 8
    yield "Ct values", truth, calls(model, ct, ct, scale=None), same

    one = np.full(rng.integers(12, 61), rng.random() < 0.5)
    (alike,) = world.draw(rng, one)
    alone = calls(model, alike)
    yield "One class as its own reference", one, calls(model, moved(alike), moved(alike)), alone
    yield "The same, standardised by cohort", one, calls(world.published, moved(alike), moved(alike)), alone

    count = rng.integers(1, 4)
    few, many = as_counts(rng, new.iloc[:, :count]), as_counts(rng, reference)
    stated = calls(world.from_counts, few, scale="counts")
    basis = ps.Cohort(
        many, pd.DataFrame({"kind": np.where(known, "case", "x")}, many.columns), scale="counts", keep_symbols=True
    )
    guessed = as_numbers(
        world.from_counts.predict(ps.Cohort(few, keep_symbols=True), basis if rng.random() < 0.5 else None)
    )
    yield "Good: counts of 1 to 3 patients", truth[:count], guessed, stated
    yield "Good: labelled reference", truth, calls(model, moved(new), moved(reference), known), same
    yield "Good: panel, labelled reference", truth, calls(model, panel + shift, known_panel + shift, known), same
    yield "Good: one patient's panel", truth[:1], calls(model, panel.iloc[:, :1], known_panel, known), same[:1]
    yield "Good: panel, no reference", truth, calls(model, panel), same
    yield "Good: unlabelled reference", truth, calls(model, moved(new), moved(reference)), same
    yield (
        "Good: Ct with --scale ct",
        truth,
        calls(model, ct, 35 - reference + new.mean(axis=None) - 8, known, "ct"),
        same,
    )

    risk, typical = rng.normal(size=len(truth)), rng.normal(size=len(known))
    new, reference = world.draw(rng, risk / 2, typical / 2)
    model, same = world.prognostic, calls(world.prognostic, new)
    yield "Survival: shifted from the reference", risk > 0, calls(model, new + shift, reference), same
    jumbled = pd.DataFrame(rng.permuted(moved(new).to_numpy(), axis=1), new.index, new.columns)
    yield "Survival: genes that do not go together", risk > 0, calls(model, jumbled, jumbled), same
    yield "Good: survival reference", risk > 0, calls(model, moved(new), moved(reference)), same

    weights, (header, path) = (
        model.weights / model.weights.abs().max(),
        (rng.choice(["HR", "Hazard ratio", "OR", "value"]), folder / "genes.csv"),
    )
    np.exp(weights).rename(header).to_csv(path, index_label="gene")
    plain = ps.SignatureModel(name="logs", genes=[{"gene": gene, "weight": weight} for gene, weight in weights.items()])
    try:
        found = calls(ps.load_model(path), new)
    except ps.InputError:
        found = np.full(len(risk), np.nan)
    yield "Hazard ratios as the table", risk > 0, found, calls(plain, new)


@cache
def real(name):
    """With the genes of the gene sets, and without normal tissue."""
    whole = ps.read_cohort(DATA / name)
    whole = whole.where("tissue", "tumor") if "tissue" in whole.clinical else whole
    table = whole.expression
    table = table[table.index.isin({gene for genes in SETS.values() for gene in genes})] if len(table) > 500 else table
    return ps.Cohort(table, whole.clinical, name=whole.name, scale="log", keep_symbols=True)


def real_designs(rng, draws):
    """A model of one cohort on part of another. `Same` is that whole cohort as its own reference, with its labels."""
    models, pairs = {name: trained(real(name), RECEPTOR) for name in ER}, list(permutations(ER, 2))
    known_of = {name: real(name).subset(real(name).clinical["er"].notna().to_numpy()) for name in ER}
    best = {(one, other): as_numbers(models[one].predict(known_of[other], known_of[other])) for one, other in pairs}
    for draw in range(draws):
        pair = pairs[draw % len(pairs)]
        model, whole = models[pair[0]], known_of[pair[1]]
        same, member = pd.Series(best[pair], whole.samples), whole.clinical["er"] == 1
        ids = rng.permutation(whole.samples)
        new, known = ids[:30], ids[30 : 30 + rng.integers(20, 81)]
        one = rng.permutation(whole.samples[member == (rng.random() < 0.5)])[: rng.integers(15, 61)]
        table = whole.expression
        labelled = as_numbers(model.predict(whole.subset(new), whole.subset(known)))
        yield "ER status: labelled reference", member[new], labelled, same[new]
        scores = pd.Series(model.assess(table).score[:, 0], whole.samples).groupby(member)
        is_clear = min(model.calibration.classes.separation, np.ptp(scores.mean()) / scores.std().mean()) >= CLEAR
        signal = "clear" if is_clear else "weak"
        yield (
            f"ER status: unlabelled reference, {signal} signal",
            member[new],
            calls(model, table[new], table[known]),
            same[new],
        )
        yield "ER status: one class as its own reference", member[one], calls(model, table[one], table[one]), same[one]
    for disease, names in SURVIVAL.items():
        genes = list(real(names[0]).expression.index)
        sets = SETS if len(genes) > 500 else {f"part {n}": genes[n::5] for n in range(5)}  # a panel has no pathway
        model = trained(real(names[0]), DEATH, sets)
        for draw in range(draws):
            table = real(names[1 + draw % (len(names) - 1)]).expression
            score = pd.Series(model.assess(table).score[:, 0], table.columns)
            ids = rng.permutation(table.columns)
            new, known = ids[:15], ids[15 : 15 + rng.integers(20, 61)]
            high = (score > score.median())[new]
            yield f"Survival: {disease}", high, calls(model, table[new], table[known]), high.astype(float)


def show(results):
    totals = defaultdict(list)
    for name, truth, *found in results:
        truth = np.asarray(truth, float)
        totals[name].append(
            [np.mean(share) for each in map(np.asarray, found) for share in (~np.isnan(each), each == 1 - truth)]
        )
    print("| Design | Called | Wrong | Same: called | Same: wrong |\n|---|---|---|---|---|")
    for name, rows in totals.items():
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in np.mean(rows, axis=0))} |", flush=True)
    print()


def main(draws=100, seed=7013):
    rng = np.random.default_rng(seed)
    worlds = [make_world(rng) for _ in range(MODELS)]
    with TemporaryDirectory() as folder:
        show(each for draw in range(draws) for each in designs(rng, worlds[draw % MODELS], Path(folder)))
    show(real_designs(rng, draws))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*map(int, sys.argv[1:]))
