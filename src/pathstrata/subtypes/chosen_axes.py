"""Subtypes on chosen programs or pathways: the matrix that holds those alone."""

from dataclasses import replace

import numpy as np

from pathstrata.arrays import Bools
from pathstrata.data.gene_sets import GeneSets, locate_genes
from pathstrata.errors import InputError, suggestion
from pathstrata.parameters import SubtypeParameters
from pathstrata.programs.discovery import Programs
from pathstrata.stats.geometry import product
from pathstrata.subtypes.feature_matrix import FeatureMatrix
from pathstrata.subtypes.profiles import Profiles
from pathstrata.wording import count

_FEWEST_GENES = 3


def chosen_pathways(gene_sets: GeneSets, parameters: SubtypeParameters) -> list[str]:
    """The sets that `on` names, by their names or descriptions and without regard to case."""
    titles = {title: name for name, title in gene_sets.descriptions.items() if title} | {
        name: name for name in gene_sets
    }
    known = {title.casefold(): name for title, name in titles.items()} | titles
    for given in parameters.on_pathways:
        if given not in known and given.casefold() not in known:
            holding = sorted((title for title in titles if given.casefold() in title.casefold()), key=len)
            hint = f" Did you mean {holding[0]!r}?" if holding else suggestion(given, titles)
            raise InputError(
                f"--on {given!r} is no set of {gene_sets.name}.{hint} Give a set's whole name, or a program as "
                "program:3. Repeat --on for several."
            )
    return [known.get(given) or known[given.casefold()] for given in parameters.on_pathways]


def chosen_matrix(
    profiles: Profiles, matrix: FeatureMatrix, programs: Programs, gene_sets: GeneSets, parameters: SubtypeParameters
) -> FeatureMatrix:
    """A pathway's genes as they are, and all other genes only as far as they measure a chosen program."""
    own: Bools = np.zeros(len(profiles.genes), bool)
    for name in chosen_pathways(gene_sets, parameters):
        rows = locate_genes(gene_sets[name], profiles.genes)
        rows = np.unique(rows[(rows >= 0) & (matrix.variance[rows] > 0)])
        if len(rows) < _FEWEST_GENES:
            raise InputError(
                f"--on {name!r}: the data have {count(len(rows), 'gene')} of it to cluster, and it takes "
                f"{_FEWEST_GENES}. Choose a pathway that was measured."
            )
        own[rows] = True
    if missing := [number for number in parameters.on_programs if not 1 <= number <= len(programs)]:
        raise InputError(
            f"--on program:{missing[0]}: these data have {count(len(programs), 'program')}. Run without --on, and "
            "take a number from tables/programs.tsv."
        )
    weights = programs.weights[list(parameters.on_programs)].reindex(profiles.genes, fill_value=0)
    axes = weights.to_numpy() * ~own[:, None]
    features = own | axes.any(axis=1)
    points = profiles.values[features]
    points -= product(points, matrix.core / matrix.core.sum())[:, None]
    points *= matrix.weights[features, None]
    return replace(matrix, points=points, features=features).along(axes[features])
