"""Published subtypes: a table of genes by classes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from pathstrata.data.genes import GENE_ID_COLUMNS, SYMBOL_COLUMNS, map_genes, share_of_genes
from pathstrata.data.samples import named_columns, plain_name
from pathstrata.errors import InputError, listing
from pathstrata.io.layout import find_layout, looks_numeric, read_number
from pathstrata.io.tables import read_text_table
from pathstrata.io.weights import names_weights

MOST_CLASSES = 50
_FEWEST_GENES = 5
# The columns of a table of results, which are no classes.
_STATISTIC = re.compile(
    r"(adj(usted)?)?[pq](val(ue)?)?(adj(usted)?)?|fdr|[tz](stat(istic)?|score)|se|std(err(or)?)?|sd|score|rank|auc"
    r"|(ci)?(lower|upper|low|high)(ci|limit|bound|95)+|lower|upper|(base|ave)(mean|expr)|mean|median|chisq|wald"
)


def read_centroids(path: Path) -> pd.DataFrame | None:
    """Genes x classes; or None if the table is not of that kind, and so may be one of weights.

    Columns of text, and further ids of the genes, are passed over. Several rows of one gene are averaged.
    """
    layout = find_layout(path)
    if len(layout.header) < 3:
        return None
    table = read_text_table(path, layout)
    table = table.loc[(table != "").any(axis=1), (table != "").any()]
    ids = named_columns(table.columns, (*SYMBOL_COLUMNS, *GENE_ID_COLUMNS))
    is_numeric = table.map(looks_numeric).mean() > 0.5
    genes = next((n for n in [*ids, *range(table.shape[1])] if share_of_genes(table.iloc[:, n]) > 0.5), (ids or [0])[0])
    classes = table.take([n for n, numeric in enumerate(is_numeric) if numeric and n not in (0, genes, *ids)], axis=1)
    if classes.shape[1] < 2 or any(map(names_weights, table.columns[1:])):
        return None
    if any(_STATISTIC.fullmatch(plain_name(name)) for name in classes.columns):
        return None
    if classes.shape[1] > MOST_CLASSES:
        raise InputError(
            f"{path} has {classes.shape[1]:,} columns of numbers, and centroids may have {MOST_CLASSES} classes. If it "
            "is expression data, give the model first and the data after it."
        )
    # No centroid runs to thousands, so a comma is a decimal mark.
    values = classes.map(lambda cell: read_number(cell, "comma" if "," in cell else "point")).astype(float)
    if len(wrong := table.index[np.flatnonzero(~np.isfinite(values.to_numpy()).all(axis=1))]):
        raise InputError(
            f"{path}, line {wrong[0]}: expected a gene and a number for each class, not "
            f"{listing(table.loc[wrong[0]])}. Correct or delete that row."
        )
    values = values.groupby(np.array(map_genes(table.iloc[:, genes]).genes, object), sort=False).mean()
    if len(values) < _FEWEST_GENES or (values.nunique() < 2).any() or values.T.duplicated().any():
        raise InputError(
            f"{path} was read as the centroids of {listing(values.columns)}. They need {_FEWEST_GENES} or more genes, "
            "and values that differ between genes and between classes. For a signature, name a column 'weight'."
        )
    return values
