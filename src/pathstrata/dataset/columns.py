"""What a clinical column records: a fact about the person, the handling of the sample, or perhaps biology."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.cells import parse_numbers
from pathstrata.data.cohort import Cohort, optional_column
from pathstrata.data.dates import in_time_order
from pathstrata.data.endpoints import Endpoint, endpoint_columns, endpoint_names, find_endpoint
from pathstrata.errors import InputError
from pathstrata.outcomes.base import OutcomeSpec

Handling = Literal["processing", "time", "treatment"]

_PROCESSING = (
    "batch|batches|plate|cohort|study|dataset|series|platform|chip|slide|run|lane|flowcell|scanner|scan|cent(?:er|re)"
    "|lab|laboratory|institution|institute|hospital|clinic|facility|tss|site|operator|technician|kit|lot|instrument"
    "|machine|sequencer|protocol|pool|shipment|preservation|fixation|fixative|storage|ffpe|chemistry|biobank|country"
    "|sentrix|beadchip|pipeline|wave|round|library|extraction|hyb|hybridi[sz]ation|processing|prep|preparation|trial"
    "|array|microarray|seq|sequencing|experiment|technology|assay|provider|vendor|supplier"
    "|box|rack|freezer|fcid|city|readlength|datasource"
)
_TREATMENT = (
    "treatment|treated|therapy|regimen|arm|chemo|chemotherapy|radio|radiation|radiotherapy|endocrine|immunotherapy"
    "|adjuvant|neoadjuvant|tx|trt|rx|drug|tamoxifen|[a-z]{3,9}(?:mab|[ia]nib|platin|taxel)"
)
_WHEN = "selection|design|order|day|week|month|time"
_OF_AN_ILLNESS = "diagnosis|dx|initial|pathologic|surgery|biopsy|treatment|therapy"
_TIME = "date|dt|year|yr|era|period|timestamp"
_QUALIFIER = (
    "id|no|nr|num|number|name|code|barcode|label|of|ch|rna|rnaseq|cdna|technical|sample|specimen|tissue|source|type"
    "|method|model|version|collection|collecting|recruit(?:ment|ing)|enrol+(?:ment|ing)|accrual"
    "|submit(?:ting|ter)|contributing|treating|participating|clinical|medical|data|geo|gdc|original|isolation|profiling"
    "|received|given|assigned|first|line|prior|hormone|hormonal|systemic|status|labell?ing|amplification|reagent|sub"
)


def _name_with(words: str, further: str) -> re.Pattern[str]:
    """The whole name must say so: study_group, tumour_site and treatment_response may be biology."""
    return re.compile(f"(?:{_QUALIFIER}|{further})*(?:{words})(?:{words}|{_QUALIFIER}|{further})*")


_NAMES: dict[Handling, re.Pattern[str]] = {
    "treatment": _name_with(_TREATMENT, "group|study|trial|act|actual|planned|cd|a|p"),
    "time": _name_with(f"{_TIME}|order", f"{_PROCESSING}|{_TREATMENT}|{_WHEN}|{_OF_AN_ILLNESS}"),
    "processing": _name_with(_PROCESSING, _WHEN),
}
_OWN_NUMBERING = _name_with("cohort|study|dataset|series|trial|site|cent(?:er|re)|hospital|institution", "original")
_PLAINLY_PROCESSING = re.compile(
    r"batch|\b(plate|hospital(?! (stay|admission|days))|(?<!germinal )cent(er|re)|institution|laboratory|facility"
    r"|scanner|instrument|sequenc(er|ing)|operator|process(ing|ed)|flow ?cell|ffpe)\b"
)
_A_RESULT = re.compile(r"\b(status|score|result|level|mutat\w+|expression)\b")
_BIOLOGY = re.compile(
    r"histolog|type|diagnos|tissue|lineage|class|group|grade|stage|cancer|tumou?r|disease|\b(er|msi)\b"
)
_KIND_OF_SAMPLE = re.compile(r"\b(primary|metasta\w+|tumou?r|normal|healthy|benign|cases?|controls?)\b")
_ANATOMY = re.compile(
    rf"{_KIND_OF_SAMPLE.pattern}|\b(left|right|upper|lower|proximal|distal|(extra)?nod(e|al)|lymph|blood|marrow|skin"
    r"|bone|brain|liver|lung|colon|rectum|breast|ovary|omentum|peritoneum|stomach|kidney|bladder|oral|tongue"
    r"|\w+rynx|lobe|[cs](ae|e)cum|sigmoid|\w*(a|de)scending|transverse|flexure|head|neck|body|tail|trunk|limb|arm|leg"
    r"|antrum|cardia|fundus|corpus|cervix|uterus|pelvis|thigh|chest|thorax|abdomen|pleura|mediastinum|axilla|spine"
    r"|spleen|adrenal|pancreas|prostate|testis|thyroid|o?esophagus|duodenum|ileum|jejunum|bowel|anus|tonsil|gland|duct"
    r"|femur|tibia|humerus|fossa|cerebell\w+|brainstem|cortex|\w*(tentori|periton|hepat|cutane|mucos|cerebr)\w+"
    r"|frontal|temporal|parietal|occipital|gastric|rectal|renal|acral|uveal|ocular|viscer\w+|extremit\w+|soft tissue)\b"
)
_PLACE_VALUE = re.compile(r"\b(unit|cent(er|re)|clinic|hospital|institut\w+|universit\w+|study|cohort|bank|batch)\b|\d")
_TECHNOLOGY_VALUE = re.compile(r"(hi|nova|next|mi)seq|affy|illumina|agilent|\bffpe\b|frozen|poly.?a\b|ribo.?(zero|dep)")
_AN_OUTCOME = re.compile(
    r"respon|recist|outcome|surviv|vital|death|dead|died|follow|relaps|recur|progress|\blast|contact|event|censor|alive"
    r"|remission|\b(os|rfs|dfs|pfs|dss|pfi|dfi|dmfs|efs|cr|dod|l?t?fu|seen|end|stop|exit|off study|withdrawa[ln])\b"
)
_OF_THE_PATIENT = re.compile(rf"{_AN_OUTCOME.pattern}|birth|born|dob|metasta|smok|\bform\b")
_BATCH_VALUE = re.compile(
    r"^((batch|plate|run|lane|site|cent(er|re)|lab|chip|cohort|pool)([-_ #]*\d+|[-_ ]?[a-z])|g(se|pl)\d+)$"
)
_DATE_VALUE = re.compile(
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]?[a-z]{3}[- ]?\d{2,4}|[a-z]{3,9} \d\d?,? \d{4})"
    r"([ t]\d.*)?$|^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ]?\d{2,4}$"
)
_LONGEST_NAME = 60
_END_OF_FOLLOW_UP = 0.65  # an era in which the hazard fell tenfold gives about 0.59


def handling(column: "pd.Series[Any]") -> Handling | None:
    """Whether it records how or where samples were processed, when, or how patients were treated.

    Dates, and labels such as `plate 3`, speak for themselves. Otherwise only the name can tell a batch from biology.
    """
    words = _words(column.name)
    letters = words.replace(" ", "")[:_LONGEST_NAME]
    known = column.dropna()
    cells = [str(cell).strip().lower() for cell in known.iloc[:: len(known) // 50 + 1]]

    def share(pattern: re.Pattern[str]) -> float:
        return sum(pattern.search(cell) is not None for cell in cells) / max(len(cells), 1)

    if _NAMES["treatment"].fullmatch(letters):
        return "treatment"
    if _OF_THE_PATIENT.search(words.replace("run end", "")):
        return None
    if share(_DATE_VALUE) > 0.8 or _NAMES["time"].fullmatch(letters):
        return "time"
    is_plain = _PLAINLY_PROCESSING.search(words) and not _A_RESULT.search(words)
    if is_plain or max(share(_BATCH_VALUE), share(_TECHNOLOGY_VALUE)) > 0.8:
        return "processing"
    # A site may be one of the body, and a cohort that of the controls.
    holds_biology = share(_ANATOMY if "site" in letters else _KIND_OF_SAMPLE) - share(_PLACE_VALUE) > 0.3
    return "processing" if _NAMES["processing"].fullmatch(letters) and not holds_biology else None


def is_of_the_sample(column: "pd.Series[Any]") -> bool:
    """Whether it is a record of handling that any sample could have, and not only a patient's."""
    return handling(column) in ("processing", "time") and not re.search(_OF_AN_ILLNESS, _words(column.name))


def is_named_as_biology(column: object) -> bool:
    return _BIOLOGY.search(_words(column)) is not None


def numbers_own_patients(column: "pd.Series[Any]") -> bool:
    """Whether it names studies or hospitals, each of which may have a patient 1."""
    is_named = _OWN_NUMBERING.fullmatch(_words(column.name).replace(" ", "")[:_LONGEST_NAME])
    return column.name == "cohort" or bool(is_named and handling(column))


def _words(name: object) -> str:
    return re.sub(r"^.*:(?!ch\d)|\(.*\)|[\W\d_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))).lower().strip()


def endpoints_found(cohort: Cohort) -> list[Endpoint]:
    """Those that can be read without being told more."""
    found = []
    for name in endpoint_names(cohort):
        with suppress(InputError):  # reported by whatever uses that endpoint
            found.append(find_endpoint(cohort, name))
    return [endpoint for endpoint in found if endpoint]


def ends_follow_up(column: "pd.Series[Any]", times: Floats | None) -> bool:
    """Whether it is a date that comes later the longer a patient was followed. One of entry comes earlier."""
    if times is None or handling(column) != "time":
        return False
    both = pd.DataFrame({"date": in_time_order(column), "time": times})
    return bool(both.corr("spearman", min_periods=10).to_numpy()[0, 1] > _END_OF_FOLLOW_UP)


def other_columns(cohort: Cohort, specs: Sequence[OutcomeSpec]) -> list["pd.Series[Any]"]:
    """All but those that tell what became of the patient, or that these outcomes are read from."""
    endpoints = {own.name for name in endpoint_names(cohort) for each in endpoint_columns(cohort, name) for own in each}
    times = [each.time for each in endpoints_found(cohort)[:1]]
    return [
        column
        for name, column in cohort.clinical.items()
        if not (name in endpoints or _AN_OUTCOME.search(_words(name)) or any(s.is_read_from(str(name)) for s in specs))
        and not any(ends_follow_up(column, own) for own in times)
    ]


def ages(cohort: Cohort) -> "pd.Series[float]":
    column = optional_column(cohort, "age")
    return pd.Series(np.nan, cohort.samples) if column is None else parse_numbers(column)[0]
