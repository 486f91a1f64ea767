"""A tree that tells known labels from the cluster that each pathway gives a sample."""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from pathstrata.arrays import Ints

_FOLDS = 10
_SMALLEST_BRANCH = 2


@dataclass(frozen=True)
class Node:
    """The commonest `label` of its `total` samples, `wrong` for some. Unless a leaf, it splits on a `pathway`."""

    label: int
    total: int
    wrong: int
    pathway: int | None = None
    branches: dict[int, "Node"] = field(default_factory=dict)

    @property
    def errors(self) -> int:
        return sum(branch.errors for branch in self.branches.values()) if self.branches else self.wrong

    def classify(self, clusters: Ints) -> int:
        branch = None if self.pathway is None else self.branches.get(int(clusters[self.pathway]))
        return self.label if branch is None else branch.classify(clusters)


def grow_tree(clusters: Ints, labels: Ints, depth: int) -> Node:
    """Split samples x pathways clusters by information gain, a branch per cluster, where that mends errors."""
    counts = np.bincount(labels)
    leaf = Node(int(counts.argmax()), len(labels), int(len(labels) - counts.max()))
    impurity = [_impurity(column, labels) for column in clusters.T]
    if not depth or not leaf.wrong or np.isinf(min(impurity)):
        return leaf
    pathway = int(np.argmin(impurity))
    column = clusters[:, pathway]
    branches = {int(c): grow_tree(clusters[column == c], labels[column == c], depth - 1) for c in np.unique(column)}
    split = Node(leaf.label, leaf.total, leaf.wrong, pathway, branches)
    return split if split.errors < leaf.wrong else leaf


def cross_validated_errors(clusters: Ints, labels: Ints, depth: int, rng: np.random.Generator) -> int:
    """The samples misclassified by trees grown without them, in ten folds. No label went into the clusters."""
    fold = rng.permutation(len(labels)) % _FOLDS
    errors = 0
    for number in np.unique(fold):
        held = fold == number
        tree = grow_tree(clusters[~held], labels[~held], depth)
        errors += int(np.sum([tree.classify(sample) for sample in clusters[held]] != labels[held]))
    return errors


def _impurity(column: Ints, labels: Ints) -> float:
    """The entropy left after a split; infinite unless two branches are large enough."""
    table = np.zeros((column.max() + 1, labels.max() + 1))
    np.add.at(table, (column, labels), 1)
    sizes = table.sum(axis=1)
    if np.sum(sizes >= _SMALLEST_BRANCH) < 2:
        return np.inf
    return round(float(special.xlogy(sizes, sizes).sum() - special.xlogy(table, table).sum()), 9)
