"""From features (probes, clones, transcripts) to genes."""

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_text
from pathstrata.data.samples import plain_name, rows_by_id
from pathstrata.errors import InputError, listing
from pathstrata.parameters import Collapse

# Column names without case or punctuation, best first.
SYMBOL_COLUMNS = ("symbol", "genesymbol", "hugosymbol", "hgncsymbol", "gene", "genename", "externalgenename")
GENE_ID_COLUMNS = ("entrez", "entrezid", "entrezgeneid", "geneid", "ensembl", "ensemblid", "ensemblgeneid")


def feature_labels(features: pd.DataFrame, ids: pd.Index, what: str) -> pd.Index:
    """The gene that a feature table gives for each id, as written; empty where it gives none."""
    if features.shape[1] == 2 and isinstance(features.index, pd.RangeIndex):
        features = _one_row_per_feature(features)
    rows, _ = rows_by_id(features, ids, what)
    names = [plain_name(name) for name in rows.columns]
    known = [names.index(name) for name in SYMBOL_COLUMNS + GENE_ID_COLUMNS if name in names]
    if not known and len(names) != 1:
        raise InputError(
            f"Cannot tell which column of {what} names the genes: {listing(rows.columns)}. Call it 'symbol'."
        )
    return pd.Index(rows.iloc[:, known[0] if known else 0].astype(object).fillna("").map(as_text))


def collapse_features(values: pd.DataFrame, symbols: pd.Index, collapse: Collapse) -> pd.DataFrame:
    """Genes x samples, sorted by gene: the mean of the features of each gene that were measured in the sample.

    The geometric mean is of the values as they stand. A gene with a negative value has the arithmetic mean.
    """
    codes, genes = pd.factorize(symbols, sort=True)
    genes = pd.Index(genes, name="gene")
    matrix = values.to_numpy()
    order = np.argsort(codes, kind="stable")[np.sum(codes < 0) :]
    sizes = np.bincount(codes[order], minlength=len(genes))
    starts = np.cumsum(sizes) - sizes
    collapsed = matrix[order[starts]]
    for size in np.unique(sizes[sizes > 1]):
        rows = np.flatnonzero(sizes == size)
        # Sorted, so that not even the last digit depends on the order of the file's rows.
        stack = np.sort(matrix[order[starts[rows, None] + np.arange(size)]], axis=1)
        count = np.sum(~np.isnan(stack), axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            collapsed[rows] = np.nansum(stack, axis=1) / count
            if collapse == "geometric":
                defined = ~(stack < 0).any(axis=(1, 2))
                collapsed[rows[defined]] = np.exp(np.nansum(np.log(stack[defined]), axis=1) / count[defined])
    return pd.DataFrame(collapsed, genes, values.columns, copy=False)


def _one_row_per_feature(pairs: pd.DataFrame) -> pd.DataFrame:
    """Annotation packages list a probe once for each of its genes; GEO joins them with ///."""
    feature, gene = pairs.columns
    if plain_name(feature) in SYMBOL_COLUMNS or not pairs[feature].duplicated().any():
        return pairs
    genes = pairs.dropna().drop_duplicates().groupby(feature)[gene]
    return genes.agg(lambda names: " /// ".join(map(as_text, names))).reset_index()
