"""How often the default signature finds `signal` in real expression data whose outcomes were shuffled.

Needs PATHSTRATA_TEST_DATA. Prints a Markdown table.
"""

import argparse

import numpy as np
from signature_tasks import survival_cohort

import pathstrata as ps

STUDIES = {
    "three glioma cohorts, each left out": ["glioma_freije", "glioma_phillips", "glioma_vital"],
    "Rosenwald, cross-validated": ["dlbcl_rosenwald2002"],
}


def shuffled(cohort, rng):
    clinical = cohort.clinical.set_axis(rng.permutation(cohort.samples))
    return ps.Cohort(cohort.expression, clinical, name=cohort.name, scale="log", keep_symbols=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=100)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    sets, rng = ps.read_gene_sets(), np.random.default_rng(2027)

    def analyse(cohorts):
        result = ps.find_signature(cohorts, sets, survival="time:event", random_signatures=0, jobs=options.jobs)
        return result.signal, result.overall("held-out")["c_index"], result.overall("training")["c_index"]

    print(
        "| Study | Real outcomes: signal, held-out C | Shuffled: runs with signal | Mean held-out C | Mean training C |"
    )
    print("|---|---|---|---|---|")
    for dataset, names in STUDIES.items():
        cohorts = [survival_cohort(name, "os") for name in names]
        signal, c_index, _ = analyse(cohorts)
        runs = np.array([analyse([shuffled(cohort, rng) for cohort in cohorts]) for _ in range(options.shuffles)])
        means = " | ".join(f"{mean:.3f}" for mean in runs[:, 1:].mean(axis=0))
        print(
            f"| {dataset} | {str(signal).lower()}, {c_index:.3f} | {runs[:, 0].sum():.0f} of {len(runs)} | {means} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
