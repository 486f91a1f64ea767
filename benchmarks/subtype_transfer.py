"""How often subtypes are assigned in a cohort of their own cancer, and in one of another.

Needs PATHSTRATA_TEST_DATA. Prints a Markdown table.
"""

import tempfile
from pathlib import Path

import pandas as pd
from subtype_cohorts import CLASSES, print_table, read

import pathstrata as ps

LACKS = "the cohort lacks these subtypes"
MIXTURES = ("nci60_ross2000_esl",)  # of many cancers


def centroids(cohort, column, size, folder):
    """As they are published: the classes' means of the genes that mark them best, centred on their medians."""
    classes = cohort.clinical[column]
    classes = classes[classes.map(classes.value_counts()) >= 8].astype(str)
    values = cohort.gene_values("mean")[classes.index].dropna(thresh=int(0.9 * len(classes)))
    if classes.nunique() < 2 or len(values) < 2 * size:
        return None
    means, sd = values.sub(values.median(axis=1), axis=0).T.groupby(classes).mean().T, values.std(axis=1)
    effects = means.sub(means.mean(axis=1), axis=0).div(sd + sd.median(), axis=0).abs()
    genes = effects.rank(ascending=False).min(axis=1).nsmallest(size).index
    means.loc[genes].add_prefix("class ").to_csv(path := Path(folder, "centroids.csv"))
    return ps.load_model(path)


def is_assigned(model, cohort):
    """None if it is refused for another reason, such as too few genes."""
    try:
        reasons = model.classify(*model.read(cohort, cohort))["reason"]
    except ps.InputError:
        return None
    return None if (reasons == "too few genes").mean() > 0.5 else not (reasons == LACKS).any()


def main():
    cohorts, rows = {name: read(name) for name in CLASSES if name not in MIXTURES}, []
    for name, cohort in cohorts.items():
        with tempfile.TemporaryDirectory() as folder:
            models = {"Found by `subtypes`": ps.find_subtypes(cohort).model} | {
                f"Centroids of {size} genes": centroids(cohort, CLASSES[name], size, folder) for size in (50, 500)
            }
        for kind, model in models.items():
            for other in cohorts.keys() - {name} if model and model.k > 1 else ():
                is_own = other.split("_")[0] == name.split("_")[0]
                rows.append((kind, is_own, is_assigned(model, cohorts[other])))
    table = pd.DataFrame(rows, columns=["kind", "is_own", "assigned"]).dropna()
    counts = table.groupby(["kind", "is_own"])["assigned"].agg(lambda own: f"{own.sum()} of {len(own)}").unstack()
    print_table(["Subtypes", "Assigned in their own cancer", "In another"], counts.iloc[:, ::-1].itertuples())


if __name__ == "__main__":
    main()
