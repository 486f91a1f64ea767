"""From features (probes, clones, transcripts) to genes, with one row of values for each."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cells import as_text, as_texts, is_missing
from pathstrata.data.genes import current_symbol, is_date, share_of_genes
from pathstrata.data.samples import named_columns, plain_name, rows_by_id
from pathstrata.errors import InputError, listing
from pathstrata.parallel import map_blocks
from pathstrata.parameters import Collapse

# Column names without case or punctuation, best first.
SYMBOL_COLUMNS = (
    *("symbol", "genesymbol", "hugosymbol", "hgncsymbol", "genesymbols", "prgenesymbol", "gene", "genename"),
    *("externalgenename", "featurename", "geneassignment"),
)
GENE_ID_COLUMNS = (
    *("entrez", "entrezid", "entrezgene", "entrezgeneid", "geneid"),
    *("ensembl", "ensemblid", "ensemblgeneid"),
)


def gene_column(table: pd.DataFrame) -> int | None:
    """The position of the column that names the genes: by its name, or else by holding human genes."""
    for position in named_columns(table.columns, SYMBOL_COLUMNS + GENE_ID_COLUMNS):
        cells = [cell for cell in as_texts(table.iloc[:, position]) if not is_missing(cell)]
        # A gene's "name" may be its description.
        if cells and sum(" " in cell and "//" not in cell for cell in cells) <= len(cells) / 2:
            return position
    shares = [share_of_genes(table.iloc[:, position]) for position in range(table.shape[1])]
    return int(np.argmax(shares)) if max(shares, default=0) > max(0.3, share_of_genes(table.index)) else None


def feature_labels(features: pd.DataFrame, ids: pd.Index, what: str) -> pd.Index:
    """The gene that a feature table gives for each id, as written; empty where it gives none."""
    if features.shape[1] == 2 and isinstance(features.index, pd.RangeIndex):
        features = _one_row_per_feature(features)
    rows = features if features.index.equals(ids) else rows_by_id(features, ids, what)[0]
    position = 0 if rows.shape[1] == 1 else gene_column(rows)
    if position is None:
        raise InputError(
            f"Cannot tell which column of {what} names the genes: {listing(rows.columns, 20)}. Call it 'symbol'."
        )
    labels = [cell if cell.isalnum() else _genes_in(cell) for cell in as_texts(rows.iloc[:, position])]
    for name, column in rows.items():
        if plain_name(name) in GENE_ID_COLUMNS:
            labels = _repaired(labels, column)
    return pd.Index(labels, dtype=object)


def _genes_in(cell: str) -> str:
    """One gene, or several joined by ///."""
    if " // " in cell:  # Affymetrix: transcript // symbol // description /// transcript // ...
        symbols = (fields[1] for part in cell.split(" /// ") if len(fields := part.split(" // ")) > 1)
        return " /// ".join(dict.fromkeys(symbol for symbol in symbols if not is_missing(symbol)))
    return re.sub(r" ?[,;] ?", " /// ", cell) if re.fullmatch(r"[\w.-]+( ?[,;] ?[\w.-]+)+", cell) else cell


def _repaired(labels: list[str], gene_ids: "pd.Series[Any]") -> list[str]:
    """Where the symbol is absent or has become a date, the gene's id still tells it."""
    return [
        current_symbol(gene) or label if gene and (is_missing(label) or is_date(label)) else label
        for label, gene in zip(labels, as_texts(gene_ids), strict=True)
    ]


def _one_row_per_feature(pairs: pd.DataFrame) -> pd.DataFrame:
    """Annotation packages list a probe once for each of its genes; GEO joins them with ///."""
    feature, gene = pairs.columns
    if plain_name(feature) in SYMBOL_COLUMNS or not pairs[feature].duplicated().any():
        return pairs
    genes = pairs.dropna().drop_duplicates().groupby(feature)[gene]
    return genes.agg(lambda names: " /// ".join(map(as_text, names))).reset_index()


def collapse_features(
    values: pd.DataFrame, symbols: pd.Index, collapse: Collapse, columns: Ints | None = None
) -> pd.DataFrame:
    """Genes x samples, sorted by gene: the mean of the features of each gene that were measured in the sample.

    The geometric mean is of the values as they stand. A gene with a negative value has the arithmetic mean.
    """
    codes, genes = pd.factorize(symbols, sort=True)
    matrix, samples = values.to_numpy(), values.columns if columns is None else values.columns[columns]
    if columns is None and np.array_equal(codes, np.arange(len(codes))):
        same = values.copy(deep=False)
        same.index = pd.Index(genes, name="gene")
        return same
    order = np.argsort(codes, kind="stable")[np.sum(codes < 0) :]
    sizes = np.bincount(codes[order], minlength=len(genes))
    starts, collapsed = np.cumsum(sizes) - sizes, np.empty((len(genes), len(samples)))

    def fill(block: slice) -> None:
        for size in np.unique(sizes[block]):
            rows = block.start + np.flatnonzero(sizes[block] == size)
            stack = matrix[order[starts[rows] + np.arange(size)[:, None]]]
            stack = stack if columns is None else stack.take(columns, axis=2)
            collapsed[rows] = stack[0] if size == 1 else _mean(stack, collapse)

    map_blocks(fill, len(genes), matrix.shape[1])
    return pd.DataFrame(collapsed, pd.Index(genes, name="gene"), samples, copy=False)


def _mean(stack: Floats, collapse: Collapse) -> Floats:
    """Over the first axis of features x genes x samples."""
    missing = np.isnan(stack)
    count, geometric = len(stack) - missing.sum(axis=0), np.zeros(stack.shape[1], bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        if collapse == "geometric":
            geometric[:] = ~(stack < 0).any(axis=(0, 2))
            np.log(stack, out=stack, where=geometric[:, None])
        stack[missing] = 0
        mean = _sorted(stack).sum(axis=0) / count
    return np.asarray(np.exp(mean, out=mean, where=geometric[:, None]))


def _sorted(stack: Floats) -> Floats:
    """Along the first axis, so that not even the last digit of a sum depends on the order of the file's rows."""
    if len(stack) > 8:
        return np.sort(stack, axis=0)
    for last in range(len(stack) - 1, 1, -1):  # numpy is slow at very many tiny sorts
        for n in range(last):
            stack[n], stack[n + 1] = np.minimum(stack[n], stack[n + 1]), np.maximum(stack[n], stack[n + 1])
    return stack
