"""Simulated studies of any size: cohorts with batch effects, co-expressed modules, subtypes and a survival signal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import pathstrata as ps
from pathstrata.data.genes import current_symbol

MODULES = 40


@dataclass(frozen=True)
class Simulation:
    """`rough` data have 1% of their values missing, and ties: two decimals, and a floor under the lowest tenth."""

    samples: int = 1916
    features: int = 20_000
    genes: int = 20_000
    cohorts: int = 13
    rough: bool = False
    seed: int = 2027
    first_cohort: int = 0  # further cohorts of the same disease start at another number

    @cached_property
    def symbols(self):
        """Real symbols, so that the built-in gene sets and signatures apply."""
        known = sorted({current_symbol(gene) for genes in ps.read_gene_sets().values() for gene in genes} - {None})
        names = np.array([*known, *(f"NOVEL{n}" for n in range(self.genes))][: max(self.genes, len(known))], object)
        return self._rng(0).permutation(names)[: self.genes]

    def gene_sets(self, count):
        """Half of each set's genes come from one module."""
        rng, sets = self._rng(1), {}
        for number, size in enumerate(rng.lognormal(4, 0.8, count).clip(10, 400).astype(int)):
            module = self.symbols[number % MODULES :: MODULES]
            members = [*rng.choice(module, size // 2), *rng.choice(self.symbols, size - size // 2)]
            sets[f"set{number}"] = list(dict.fromkeys(members))
        return sets

    def tables(self):
        """For each cohort its name, its expression table and its clinical table."""
        rng, gene = self._rng(2), np.arange(self.features) % self.genes
        level, spread = rng.normal(7, 2, (self.features, 1)), rng.lognormal(-0.5, 0.4, (self.features, 1))
        loading = (rng.normal(0.4, 0.4, self.genes) * (rng.random(self.genes) < 0.5))[gene, None]
        centres = rng.normal(0, 1.5, (MODULES, 3)) * (np.arange(MODULES) >= MODULES - 10)[:, None]
        ids = self.symbols if self.features == self.genes else [f"{n}_at" for n in range(self.features)]
        rng = self._rng(3 + self.first_cohort)
        shares = rng.lognormal(0, 0.5, self.cohorts)
        sizes = np.diff(np.rint(np.cumsum([0, *shares]) / shares.sum() * self.samples))
        for number, size in enumerate(sizes, self.first_cohort):
            subtype = rng.choice(3, int(size), p=[0.5, 0.3, 0.2])
            activity = rng.normal(size=(MODULES, len(subtype))) * np.where(centres[:, :1], 0.5, 1) + centres[:, subtype]
            values = rng.normal(size=(self.features, len(subtype)))
            for rows in np.array_split(np.arange(self.features), 100):
                block = (values[rows] + 2 * loading[rows] * activity[gene[rows] % MODULES]) * spread[rows]
                block += level[rows] + rng.normal(0, 0.4, (len(rows), 1))
                if self.rough:
                    block = np.where(rng.random(block.shape) < 0.01, np.nan, np.maximum(block, 4.2).round(2))
                values[rows] = block
            samples = pd.Index([f"C{number}S{n}" for n in range(len(subtype))], name="sample")
            due = rng.exponential(60 * np.exp(-0.4 * activity[0] + 0.3 * activity[1]))
            censored = rng.uniform(6, 150, len(subtype))
            clinical = {
                "os_months": np.minimum(due, censored).round(0 if self.rough else 6) + 1,
                "os_event": (due < censored) * 1,
                "age": rng.normal(62, 10, len(subtype)).round(),
                "subtype": np.array(list("ABC"))[subtype],
            }
            expression = pd.DataFrame(values, pd.Index(ids, name="id"), samples, copy=False)
            yield f"cohort{number + 1:02}", expression, pd.DataFrame(clinical, samples)

    def feature_table(self):
        if self.features == self.genes:
            return None
        symbols = self.symbols[np.arange(self.features) % self.genes]
        return pd.DataFrame({"symbol": symbols}, pd.Index([f"{n}_at" for n in range(self.features)], name="id"))

    def as_cohorts(self):
        features = self.feature_table()
        return [ps.Cohort(x, clinical, features, name=name, copy=False) for name, x, clinical in self.tables()]

    def pooled(self):
        """One expression table, and one clinical table with a `batch` column."""
        names, tables, clinicals = zip(*self.tables(), strict=True)
        clinical = pd.concat([table.assign(batch=name) for name, table in zip(names, clinicals, strict=True)])
        values = np.hstack([table.to_numpy() for table in tables])
        return pd.DataFrame(values, tables[0].index, clinical.index, copy=False), clinical

    def write(self, folder):
        """A folder for each cohort, with four decimals."""
        for name, expression, clinical in self.tables():
            (folder / name).mkdir(parents=True)
            columns = [pa.array(column, from_pandas=True) for column in expression.to_numpy().T.round(4).copy()]
            table = pa.table([pa.array(expression.index), *columns], ["id", *expression.columns])
            csv.write_csv(
                table, folder / name / "expression.tsv", csv.WriteOptions(delimiter="\t", quoting_style="none")
            )
            clinical.to_csv(folder / name / "clinical.tsv", sep="\t")
            if (features := self.feature_table()) is not None:
                features.to_csv(folder / name / "features.tsv", sep="\t")
            yield folder / name

    def write_gene_sets(self, count, path):
        path.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in self.gene_sets(count).items()))
        return path

    def _rng(self, part):
        return np.random.default_rng([self.seed, part])
