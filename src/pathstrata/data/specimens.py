"""What kind of specimen each sample is: tumour or normal tissue, and which of a patient's stands for the patient."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools
from pathstrata.data.barcodes import barcode, is_normal_barcode, is_primary_tumour_barcode
from pathstrata.data.cells import as_texts
from pathstrata.data.dates import in_time_order
from pathstrata.data.samples import own_ids, plain_name

_TISSUE_COLUMNS = {"tissue", "tissuetype", "sampletype", "histology", "sourcename", "diseasestate"}
_KIND_COLUMN = re.compile(
    r"(sample|tissue|specimen)?(type|class|group|status|condition|kind|source|category)?|tumou?rnormal|tn"
)
# "Normal-like" and "normal karyotype" are tumours.
_NORMAL = re.compile(
    r"(solid tissue |blood derived |(tumou?r )?adjacent |matched |paired )?(normal|healthy|non ?(tumou?r(al|ous)?"
    r"|cancerous|malignant))(?! like| karyo| cyto)( \w+)?( tissue)?|adjacent( \w+)*"
)
# These are sure only beside a word for tumour.
_NOT_TUMOUR = re.compile(
    rf"{_NORMAL.pattern}|n|nt|nat|ant|norm|(adj|(para|peri) ?(tumou?r(al)?|cancerous))( \w+)?( tissue)?"
)
_TUMOUR = re.compile(r"(primary |solid )*(t|tum|tumou?r|cancer|malignant|[\w ]*(carcin|sarc)oma)( tissue| sample)?")
_FEWEST_PAIRS = 3
_MOST_KINDS = 6

_EARLY = re.compile(
    r"\b(pre\w*|before|baseline|bl|screen\w*|diagnos\w+|dx|initial|first|naive|untreated|none|primary)\b"
)
_LATE = re.compile(
    r"relapse|recurren|(?<!non )metasta|progress|resistan|residual|remission"
    r"|\b(post\w*|on(treat\w*|tx)?|after|during|final|eot|mets?|rec)\b"
)
_NOT_THE_TUMOUR = re.compile(r"\b(normal|adjacent|pdx|xenograft|organoid|cell line|adenoma|polyp)\b")
_TIMING = re.compile(r"time ?point|visit|\b(time|day|week|cycle|date)\b")


def is_normal_tissue(clinical: pd.DataFrame) -> Bools:
    """Samples known not to be tumour: by a barcode, a column such as `tissue`, or being set against tumours."""
    ids = own_ids(clinical)
    normal = np.array(list(map(is_normal_barcode, ids)), dtype=bool) | _paired_with_tumours(ids)
    for name, column in clinical.items():
        is_named = plain_name(name) in _TISSUE_COLUMNS
        if column.dtype.kind == "O" and (is_named or _KIND_COLUMN.fullmatch(plain_name(name))):
            kinds = {cell: _words(cell) for cell in column.dropna().unique()}
            if (has_tumours := any(map(_TUMOUR.fullmatch, kinds.values()))) or is_named:
                is_no = "n" in kinds.values() and "t" not in kinds.values()
                pattern = _NOT_TUMOUR if has_tumours and not is_no else _NORMAL
                normal |= column.isin([cell for cell, words in kinds.items() if pattern.fullmatch(words)]).to_numpy()
    return np.asarray(normal)


def kind_columns(clinical: pd.DataFrame, patients: "pd.Series[Any]") -> list[Any]:
    """The columns that tell apart the samples of most patients who have several."""
    several = clinical[patients.duplicated(keep=False).to_numpy()]
    varies = several.groupby(patients[several.index].to_numpy()).nunique().gt(1).mean()
    return sorted(varies.index[varies > 0.5], key=str)


def in_order_of_choice(clinical: pd.DataFrame, patients: "pd.Series[Any]") -> pd.Index:
    """The samples, with first of each patient's the earliest one of the tumour.

    Only a patient's own samples are compared, so that words such as `on` and `pre` can be believed in any column.
    Where none decides, everyone's sample is of the kind that most often has the first id.
    """
    if not patients.duplicated().any():
        return clinical.index
    ids, columns = own_ids(clinical), {name: as_texts(clinical[name]) for name in kind_columns(clinical, patients)}
    texts = [ids, *(as_texts(column) for _, column in clinical.items() if column.dtype.kind == "O")]
    lateness = sum(np.array(list(map(_lateness(cells).get, cells))) for cells in texts)
    is_later = [barcode(name, 4) is not None and not is_primary_tumour_barcode(name) for name in ids]
    timing = [_times(cells) for name, cells in columns.items() if _TIMING.search(_words(name))]
    natural = pd.Series(list(map(_naturally, ids)))
    place, kinds = natural.rank().groupby(patients.to_numpy()).rank(pct=True), []
    for cells in (cells for cells in columns.values() if len(set(cells)) <= _MOST_KINDS):
        kinds += [place.groupby(cells).transform("mean").round(9).to_numpy(), cells]
    keys = pd.DataFrame(
        dict(enumerate([is_later, lateness, *timing, *kinds, natural.to_numpy(), clinical.index])), clinical.index
    )
    return keys.sort_values(keys.columns.tolist()).index


def _paired_with_tumours(ids: list[str]) -> Bools:
    """Those such as `P7_N`, if several have a twin such as `P7_T`. Most ids must be so, as codes have any letter."""
    normal, stems = np.zeros(len(ids), bool), defaultdict[bool, set[tuple[str, ...]]](set)
    tokens = [re.findall(r"\d+|[^\W\d_]+", name.casefold()) for name in ids]
    words = {word for own in tokens for word in own if not word.isdecimal()}
    roles = {
        word: role for role, kind in ((True, _NOT_TUMOUR), (False, _TUMOUR)) for word in filter(kind.fullmatch, words)
    }
    for row, own in enumerate(tokens):
        if len(found := {roles[word] for word in own if word in roles}) == 1:
            normal[row] = found.pop()
            stems[bool(normal[row])].add(tuple("" if word in roles else word for word in own))
    is_usual = len(stems[True]) + len(stems[False]) > len(ids) / 2
    return normal & (is_usual and len(stems[True] & stems[False]) >= _FEWEST_PAIRS)


def _lateness(cells: list[str]) -> dict[str, float]:
    def rank(words: str) -> float:
        if _NOT_THE_TUMOUR.search(words):
            return 4
        if _LATE.search(words):
            return 2
        if re.search(r"\b(blood|pbmc)\b", words):  # of a leukaemia, that at diagnosis goes before marrow at relapse
            return 1.5
        return 0 if _EARLY.search(words) or _TUMOUR.fullmatch(words) or re.search(r"\btumou?r\b", words) else 1

    return {cell: rank(_words(cell)) for cell in set(cells)}


def _times(cells: list[str]) -> Any:
    """Keys that sort dates, numbers or labels such as `day 7` in time."""
    if (order := in_time_order(pd.Series(cells).replace("", None))).count() > len(cells) / 2:
        return order.to_numpy()
    return list(map(_naturally, cells))


def _naturally(text: str) -> str:
    """So that `W4` sorts before `W12`, and an empty cell last."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold()) or "~"


def _words(cell: object) -> str:
    return re.sub(r"[\W_]+|(?<=\d)(?=[^\W\d])", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(cell)).casefold()).strip()
