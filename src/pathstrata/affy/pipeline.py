"""From CEL files to probe set values in three passes, with what lies between them on disk.

1. Read and check every file, and keep its probes' intensities.
2. Array by array: detection calls and background correction. Keep the ranks, and add up the sorted values.
3. Block by block of probe sets: look up the normalised value of each rank, and polish.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pathstrata import progress
from pathstrata.affy.cel_files import CelFile
from pathstrata.affy.chip import ChipLayout
from pathstrata.affy.detection import ABSENT_FROM, PRESENT_BELOW, detection_p
from pathstrata.affy.gcrma import Affinities, Gcrma, SlopeSurvey
from pathstrata.affy.rma import log_values_by_rank, median_polish, rma_background, sorted_and_ranks
from pathstrata.arrays import Floats
from pathstrata.errors import InputError
from pathstrata.parallel import parallel_map

type Correction = Callable[[Floats, Floats], Floats]

PRESENT, MARGINAL, ABSENT, NO_CALL = range(4)
_ARRAYS_AT_ONCE = 12  # which bounds the memory on any number of cores
_RANKS_READ_AT_ONCE = 2**23
_VALUES_PER_TASK = 2**17


@dataclass(frozen=True, eq=False)
class ProbeSetValues:
    expression: Floats  # probe sets x arrays, log2
    detection_p: Floats  # in single precision
    calls: NDArray[np.int8]
    checksums: list[str]  # of each file
    fingerprints: list[str]  # of each array's intensities, whatever the form of its file


def measure(
    files: Sequence[CelFile], layout: ChipLayout, affinities: Affinities | None, scratch: Path
) -> ProbeSetValues:
    """GCRMA with `affinities`, and RMA without."""
    stores = [scratch / f"{number}.npy" for number in range(len(files))]
    survey = SlopeSurvey(affinities, len(files)) if affinities else None
    checksums, fingerprints = _read_all(files, layout, stores, survey)
    correct = Gcrma(affinities, survey.slope()).adjust if affinities and survey else lambda pm, _: rma_background(pm)
    p_values, calls, target = _correct_all(files, layout, stores, correct)
    return ProbeSetValues(_polish_all(layout, stores, target), p_values, calls, checksums, fingerprints)


def _read_all(
    files: Sequence[CelFile], layout: ChipLayout, stores: Sequence[Path], survey: SlopeSurvey | None
) -> tuple[list[str], list[str]]:
    cells = np.array([layout.pm, layout.mm])

    def read(number: int) -> tuple[str, str, Floats]:
        intensities, checksum = files[number].read()
        pairs = np.where(cells >= 0, intensities[cells], np.nan)
        if np.mean(pairs[0] == pairs[0].min()) > 0.5 or np.mean(pairs[0] == pairs[0].max()) > 0.5:
            raise _unusable(files[number])
        single = pairs.astype(np.float32)
        np.save(stores[number], single if np.array_equal(single, pairs, equal_nan=True) else pairs)
        return checksum, hashlib.sha256(single[0]).hexdigest(), pairs

    checksums, fingerprints = [], []
    for number, (checksum, fingerprint, pairs) in enumerate(
        _each_array(read, len(files), "Reading and checking arrays")
    ):
        checksums.append(checksum)
        fingerprints.append(fingerprint)
        if survey:
            survey.add(number, *pairs)
    return checksums, fingerprints


def _correct_all(
    files: Sequence[CelFile], layout: ChipLayout, stores: Sequence[Path], correct: Correction
) -> tuple[Floats, NDArray[np.int8], Floats]:
    groups = layout.by_size(slice(None), _VALUES_PER_TASK)
    p_values = np.empty((len(layout.sizes), len(files)), np.float32)
    calls = np.empty(p_values.shape, np.int8)

    def work(number: int) -> Floats:
        pm, mm = np.load(stores[number]).astype(np.float64, copy=False)
        for sets, pairs in groups:
            p = p_values[sets, number] = detection_p(pm[pairs], mm[pairs])
            calls[sets, number] = np.where(np.isnan(p), NO_CALL, np.digitize(p, [PRESENT_BELOW, ABSENT_FROM]))
        try:
            with np.errstate(invalid="raise", divide="raise"):
                ordered, ranks = sorted_and_ranks(correct(pm, mm))
        except FloatingPointError:
            raise _unusable(files[number]) from None
        stores[number].write_bytes(ranks.data)
        return ordered

    total = np.zeros(len(layout.pm))
    for ordered in _each_array(work, len(files), "Correcting background"):
        total += ordered
    return p_values, calls, total / len(files)


def _polish_all(layout: ChipLayout, stores: Sequence[Path], target: Floats) -> Floats:
    values = log_values_by_rank(target)
    expression = np.empty((len(layout.sizes), len(stores)))

    def polish_block(block: slice) -> None:
        first, end = layout.starts[[block.start, block.stop]].tolist()
        ranks = np.empty((len(stores), end - first), np.int32)
        for row, store in zip(ranks, stores, strict=True):
            with store.open("rb", buffering=0) as stream:
                stream.seek(first * ranks.itemsize)
                stream.readinto(row)

        def polish(group: tuple[NDArray[np.intp], NDArray[np.intp]]) -> None:
            sets, pairs = group
            expression[sets] = median_polish(values[ranks.T[pairs - first]])

        parallel_map(polish, layout.by_size(block, _VALUES_PER_TASK // len(stores)))

    blocks = layout.blocks(_RANKS_READ_AT_ONCE // len(stores))
    with progress.step("Summarising probe sets", len(blocks)) as advance:
        for block in blocks:
            polish_block(block)
            advance()
    return expression


def _each_array[Part](work: Callable[[int], Part], count: int, label: str) -> Iterator[Part]:
    """The results in order, so that sums over them do not depend on the number of workers."""
    with progress.step(label, count) as advance:
        for start in range(0, count, _ARRAYS_AT_ONCE):
            for part in parallel_map(work, range(start, min(start + _ARRAYS_AT_ONCE, count))):
                advance()
                yield part


def _unusable(file: CelFile) -> InputError:
    return InputError(f"{file} has too few distinct intensities to be a scan of a hybridised array. Leave it out.")
