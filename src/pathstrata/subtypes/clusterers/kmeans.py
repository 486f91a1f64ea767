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
from pathstrata.subtypes.feature_matrix import at_most
from pathstrata.subtypes.k_selection import (
    FEW_SAMPLES,
    LEAST_RECURRENCE,
    MOST_OVERLAPPING,
    MOST_TESTED,
    KSelection,
    select_k,
)
from pathstrata.subtypes.stability import STABLE, measure_stability
from pathstrata.wording import joined, prose

_MOST_PER_GENE_SET = 300
_AS_WELL = 0.05  # of two cuts that recur this nearly alike, the simpler is shown
_BORDERS = {
    "distinct": "There is a gap between every two.",
    "overlapping": "The division recurs in independent samples, but its borders are conventions and not gaps, as are "
    "those of the colorectal consensus subtypes.",
}


class KMeansClusterer(Clusterer):
    """Where the test finds no subtypes and none were asked for, the groups are the cut that recurs best."""

    def fit(self, data: Prepared, rng: np.random.Generator) -> Clustering:
        p, selection = self.parameters, select_k(data.matrix, self.parameters)
        recurrence = selection.evidence["recurrence"]
        # Whoever names an axis wants it divided, if it is one at all.
        k = p.k or (
            2 if selection.found_k == 1 and p.on and recurrence.get(2, 0) >= LEAST_RECURRENCE else selection.found_k
        )
        if is_cut := k == 1:
            k = int(min(recurrence.index[recurrence >= recurrence.max() - _AS_WELL], default=2))
        stability = measure_stability(selection, k, p.resamples, rng)
        meaning = f"A sample's confidence is the share of subsamples that keep it in its {group_noun(is_cut)}."
        return Clustering(
            data,
            selection.partitions[k],
            support=Support("confidence", stability.confidence, meaning),
            k_selection=selection,
            stability=stability,
            pathway_clusters=_cluster_pathways(data, k, rng),
            is_cut=is_cut,
        )

    def describe(self, clustering: Clustering) -> str:
        p, selection, groups = self.parameters, _selection(clustering), int(clustering.groups.max()) + 1
        tested, finer, found = selection.evidence.index, selection.merged_from.get(groups), selection.found_k
        return prose(
            f"Samples were clustered by k-means{'' if p.on else ' on the feature genes'}.",
            len(tested)
            and "Groups were called distinct if every two lay farther apart, for their spread along the line between "
            "them, than the parts of an even gradient can. Otherwise they were called overlapping if they were tighter "
            f"than those of {p.null_draws:,} random clouds with the same principal axes (the cluster index of Liu et "
            f"al. 2008; P ≤ {p.groups_p:g}, corrected over k = {tested.min()} to {tested.max()}), and if halves of the "
            f"samples, each clustered alone, agreed at an adjusted Rand index of {LEAST_RECURRENCE} or more. We took "
            "the most groups that were distinct, unless they left four fifths of the samples in one that could be "
            "divided; else the overlapping groups with the largest gap from the clouds per border, times the squared "
            "separation of their closest two. This gave "
            f"{f'{found} {selection.verdict(found)}' if found > 1 else 'no'} subtypes.",
            len(tested)
            and len(selection.matrix.fitted) > MOST_TESTED
            and f"The comparison with clouds used a random {MOST_TESTED} samples.",
            finer and f"The groups were formed from {finer} k-means clusters, by joining those without a gap.",
            not clustering.is_cut and (p.k or groups != found) and f"We set k = {groups} ourselves.",
            clustering.is_cut
            and f"The partition that recurred best, into {groups} parts, is reported as a cut through a continuum.",
        )

    def conclusion(self, clustering: Clustering, names: Sequence[str]) -> list[str]:
        selection, k, on = _selection(clustering), clustering.k, self.parameters.on
        samples = f"{len(self.samples):,} samples{f', on {joined(on)} alone,' if on else ''}"
        sizes, verdict = group_sizes(clustering.groups), selection.verdict(k)
        if clustering.is_cut:
            return [f"No subtypes: the {samples} have no division that is more than a cut through one cloud."]
        if k == selection.found_k:
            first = f"The {samples} form {k} {verdict} subtypes {sizes}. {_BORDERS[verdict]}"
        else:
            first = f"As asked, the {samples} were split into {k} subtypes {sizes}. {_objection(selection, k)}"
        return [first, *name_sentences(names)]

    def notes(self, clustering: Clustering) -> Iterator[Note]:
        k = _selection(clustering).found_k
        if k == 1 and len(self.samples) < FEW_SAMPLES:
            yield Note(
                "few_samples", "With so few samples, only very distinct subtypes could have been found.", "serious"
            )
        if _selection(clustering).verdict(clustering.k) == "overlapping":
            text = (
                "The subtypes overlap: a sample near a border could as well be in the next. A gradient, such as that "
                "of tumour purity, can give the same verdict."
            )
            yield Note("soft_borders", text, "serious")
        if k == self.parameters.max_k:
            text = f"{k} is the largest number tested, and there may be more. Raise --max-k."
            yield Note("max_k_reached", text, "serious")
        elif k == MOST_OVERLAPPING and _selection(clustering).verdict(k) == "overlapping":
            text = f"{k} is the largest number of overlapping subtypes that is tested. Try --k for more."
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


def _objection(selection: KSelection, k: int) -> str:
    """What the test says to a given k that is not its own."""
    found, verdict = selection.found_k, selection.verdict(k)
    if verdict != "none":
        return f"They are {verdict}, though the test prefers {found if found > 1 else 'none'}. {_BORDERS[verdict]}"
    if found == 1:
        return "The test finds no subtypes, so these are cuts through a continuum."
    return f"The test does not support that, and gives {found}."
