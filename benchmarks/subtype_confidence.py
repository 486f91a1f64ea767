"""Whether the `confidence` of a predicted subtype is the share of such predictions that are right.

Needs PATHSTRATA_TEST_DATA. Overlapping groups are planted in data with the covariance of four real cohorts. The model
is fitted with k given, and judged on 300 new samples. A prediction is right if it names the subtype that holds most of
the sample's planted group in training. In real cohorts the model is fitted to half of the samples, and a prediction for
the others is right if it matches the subtypes that the whole cohort gives at that k.
"""

import argparse
from itertools import cycle, islice, product

import numpy as np
import pandas as pd
from subtype_cohorts import CLASSES, print_table, read
from subtype_number import TEMPLATES, direction, gaussian, template

import pathstrata as ps
from pathstrata.stats.partitions import align_partition
from pathstrata.subtypes.profiles import prepare_profiles

REAL = "The other half of a real cohort"
NEW_DATA = {
    "Measured as in training": lambda new, rng: new,
    "With 40% of the genes": lambda new, rng: new.sample(frac=0.4, random_state=rng),
    "Another platform: noisier, with other levels and gains": lambda new, rng: (
        new * rng.lognormal(-0.3, 0.4, (len(new), 1))
        + rng.normal(0, 1, (len(new), 1))
        + rng.normal(0, 1.5, new.shape) * new.std(axis=1).to_numpy()[:, None]
    ),
}


def predictions(real, count, rng):
    k = int(rng.integers(2, 5))
    centres = np.column_stack([direction(real, rng) for _ in range(k)]) * rng.uniform(1.5, 3) / np.sqrt(2)
    # Part of the shift runs along the cohort's own axes, where the noise does not average out.
    centres += 0.5 * gaussian(real, k, rng)

    def draw(size):
        groups = np.arange(size) % k
        values = gaussian(real, size, rng) + centres[:, groups] + 8
        return pd.DataFrame(values).add_prefix("s").rename("g{}".format), groups

    (training, groups), (new, truth) = draw(count), draw(300)
    fitted = ps.SubtypeClusterer(k, n_jobs=1).fit(training.T)
    match = pd.crosstab(groups, fitted.labels_).idxmax(axis=1).to_numpy()
    if len(set(match)) < k:  # the groups were not found, so no prediction is right or wrong
        return
    for name, change in NEW_DATA.items():
        table = fitted.model_.predict(ps.Cohort(change(new, rng), scale="log", keep_symbols=True))
        yield table.assign(data=name, training=count, right=table["nearest"] == match[truth] + 1)


def real_halves(name, rng):
    cohort = read(name)
    samples = pd.DataFrame(prepare_profiles([cohort], 0.2).values.T).sample(frac=1, random_state=rng).head(600)
    samples, half = samples.add_prefix("g").rename("s{}".format), len(samples) // 2
    for training, new in ((samples[:half], samples[half:]), (samples[half:], samples[:half])):
        fitted = ps.SubtypeClusterer(n_jobs=1).fit(training)
        if fitted.n_clusters_ > 1:
            whole = pd.Series(ps.SubtypeClusterer(fitted.n_clusters_, n_jobs=1).fit(samples).labels_, samples.index)
            table = fitted.model_.predict(ps.Cohort(new.T, scale="log", keep_symbols=True))
            nearest = table["nearest"].to_numpy(int) - 1
            right = align_partition(nearest, whole[new.index].to_numpy()) == whole[new.index].to_numpy()
            yield table.assign(data=REAL, training="half", right=right)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    rng = np.random.default_rng(given.seed)
    runs = islice(cycle(product([template(name, rng) for name in TEMPLATES], (40, 150))), given.runs)
    planted = [table for real, count in runs for table in predictions(real, count, rng)]
    found = pd.concat([*planted, *(table for name in CLASSES for table in real_halves(name, rng))])
    rows = []
    for (name, count), part in found.groupby(["data", "training"], sort=False):
        classified = part[part["reason"] == ""]
        shares = part["confidence"], part["right"], part["reason"] == "", classified["confidence"], classified["right"]
        rows.append([name, count, *(f"{share.mean():.1%}" for share in shares)])
    header = ["New data", "Trained on", "Mean confidence", "Right", "Classified", "Their confidence", "Right"]
    print_table(header, sorted(rows, key=lambda row: [*NEW_DATA, REAL].index(row[0])))
