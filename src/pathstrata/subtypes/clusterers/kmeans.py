"""The default: k-means on the feature genes, with a test for the number of subtypes."""

from collections.abc import Iterator, Sequence

import numpy as np

from pathstrata.arrays import Ints
from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.stats.geometry import mean_centred
from pathstrata.stats.kmeans import cluster_means, k_means, nearest_mean
from pathstrata.stats.partitions import number_by_size
from pathstrata.subtypes.agreement import PathwayClusters
from pathstrata.subtypes.clusterers.base import (
    Clusterer,
    Clustering,
    Prepared,
    Support,
    group_noun,
    group_sizes,
    name_sentences,
)
from pathstrata.subtypes.feature_matrix import SMALLEST_SUBTYPE, at_most
from pathstrata.subtypes.k_selection import FEW_SAMPLES, MOST_TESTED, STABLE, KSelection, measure_stability, select_k
from pathstrata.wording import p_phrase, prose

_MOST_PER_GENE_SET = 300


class KMeansClusterer(Clusterer):
    """Where the test finds no subtypes and no k is given, the groups are the most stable cut."""

    def fit(self, data: Prepared, rng: np.random.Generator) -> Clustering:
        selection = select_k(data.matrix, self.parameters)
        stability = measure_stability(selection, self.parameters, rng)
        is_cut = self.parameters.k is None and selection.found_k == 1
        meaning = f"A sample's confidence is the share of subsamples that keep it in its {group_noun(is_cut)}."
        return Clustering(
            data,
            selection.partitions[stability.k],
            support=Support("confidence", stability.confidence, meaning),
            k_selection=selection,
            stability=stability,
            pathway_clusters=_cluster_pathways(data, stability.k, rng),
            is_cut=is_cut,
        )

    def describe(self, clustering: Clustering) -> str:
        p, selection, groups = self.parameters, _selection(clustering), int(clustering.groups.max()) + 1
        tested, finer = selection.evidence.index, selection.merged_from.get(groups)
        found = f"gave {selection.found_k} subtypes" if selection.found_k > 1 else "supported no subtypes"
        return prose(
            "Samples were clustered by k-means on the feature genes.",
            len(tested)
            and f"For k = {tested.min()} to {tested.max()}, the cluster index (after Liu et al. 2008), which measures "
            "the tightness of k groups on the first k - 1 principal components, was compared with "
            f"{p.null_draws:,} simulations each of two kinds of data without groups: one Gaussian cloud with these "
            "genes' variances and correlations, and an even continuum of mixtures, such as tumour purity makes. "
            f"A k was supported if it beat both (P ≤ {p.groups_p:g}, corrected over all k) or every pair of its "
            f"clusters lay apart, and no cluster had fewer than {SMALLEST_SUBTYPE} samples. We took the supported k "
            f"with the largest gap from the cloud, or a larger one whose clusters all lay apart; this {found}.",
            len(tested)
            and len(selection.matrix.fitted) > MOST_TESTED
            and f"The comparison with simulations used a random {MOST_TESTED} samples.",
            finer and f"The groups were formed from {finer} k-means clusters, by joining those that did not lie apart.",
            p.k and f"We set k = {p.k} ourselves.",
            clustering.is_cut
            and f"The most stable partition, into {groups} parts, is reported as a cut through a continuum.",
        )

    def conclusion(self, clustering: Clustering, names: Sequence[str]) -> list[str]:
        selection, k = _selection(clustering), clustering.k
        samples, subtypes = f"{len(self.samples):,} samples", f"{k} subtypes {group_sizes(clustering.groups)}"
        if clustering.is_cut:
            return [f"No subtypes: the {samples} do not fall into clearly distinct groups."]
        if k == selection.found_k:
            first = f"The {samples} form {subtypes}, {_grounds(selection)}."
        else:
            first = f"As asked, the {samples} were split into {subtypes}. The test {_objection(selection, k)}."
        return [first, *name_sentences(names)]

    def notes(self, clustering: Clustering) -> Iterator[Note]:
        selection = _selection(clustering)
        evidence, k = selection.evidence, selection.found_k
        if k == 1 and len(self.samples) < FEW_SAMPLES:
            yield Note(
                "few_samples", "With so few samples, only very distinct subtypes could have been found.", "serious"
            )
        elif k == 1 and (evidence["cloud_p"] <= self.parameters.groups_p).any():
            text = prose(
                "The samples have some structure, but no more than a smooth gradient would give. Subtypes that overlap "
                "widely cannot be ruled out.",
                clustering.is_cut and "--k makes them on request.",
            )
            yield Note("subtypes_may_overlap", text, "serious")
        if 1 < k == clustering.k and not evidence["apart"][k]:
            text = "Not every pair of subtypes lies clearly apart, so some borders may be cuts through a continuum."
            yield Note("soft_borders", text, "serious")
        if k == self.parameters.max_k:
            text = f"{k} is the largest number tested, and there may be more. Raise --max-k."
            yield Note("max_k_reached", text, "serious")
        if clustering.stability and not clustering.is_cut and (weak := clustering.stability.unstable):
            text = f"Subtype {listing(weak, 50)}: stability under {STABLE}, so membership is uncertain."
            yield Note("unstable_subtypes", text, "serious")
        yield from super().notes(clustering)


def _cluster_pathways(data: Prepared, k: int, rng: np.random.Generator) -> PathwayClusters | None:
    """k-means on each signature pathway. It is fitted to 300 samples at most, as it runs for thousands of sets."""
    if not data.pathways.clustered:
        return None
    values = data.profiles.values
    fitted, weights = at_most(_MOST_PER_GENE_SET, data.matrix.fitted, rng), data.matrix.weights.astype(values.dtype)

    def cluster(rows: Ints, stream: np.random.Generator) -> Ints:
        points = values[rows]
        points *= weights[rows, None]
        part = points.take(fitted, axis=1)
        centred = mean_centred(part)
        found = k_means((centred.T @ centred).astype(np.float64), k, 2 * k, stream)[0]
        return nearest_mean(points, cluster_means(part, found))

    return PathwayClusters(cluster, [number_by_size(cluster(rows, rng)) for rows in data.pathways.clustered.values()])


def _selection(clustering: Clustering) -> KSelection:
    assert clustering.k_selection  # `fit` always gives one
    return clustering.k_selection


def _grounds(selection: KSelection) -> str:
    row = selection.evidence.to_dict("index")[selection.found_k]
    if row["apart"]:
        return "which all lie clearly apart"
    return (
        f"more distinct than cuts through one cloud ({p_phrase(row['cloud_p'])}) or a continuum "
        f"({p_phrase(row['continuum_p'])})"
    )


def _objection(selection: KSelection, k: int) -> str:
    """What the test says to a given k that is not its own."""
    if selection.found_k == 1:
        return "finds no subtypes, so these are cuts through a continuum"
    if selection.supports(k):
        return f"supports that too, but prefers {selection.found_k}"
    return f"does not support that, and gives {selection.found_k}"
