"""Ids that mean the same in every study: the barcodes of the large consortia, and GEO's accessions.

Each may stand inside a longer id, as in TCGA_TCGA.20.0987, with any punctuation.
"""

import re

# Project, site, patient, type of sample and vial.
_BARCODE = re.compile(
    r"(TCGA|TARGET)[-._ ]([A-Z\d]{2})[-._ ]([A-Z\d]{4}|[A-Z\d]{6})(?![A-Z\d])(?:[-._ ](\d\d)([A-Z])?)?", re.IGNORECASE
)
# The patients of GTEx, CPTAC, CoMMpass and MSK-IMPACT.
_DONOR = re.compile(
    r"(?<![A-Z])(GTEX[-._][A-Z\d]{4,5}(?![A-Z\d])|(?:C3[LN][-._]\d{5}|MMRF[-._]\d{4}|P[-._]\d{7}(?=[-._][TN]\d))(?!\d))",
    re.IGNORECASE,
)
_GSM = re.compile(r"(?<![A-Z])GSM\d+(?![A-Z\d])", re.IGNORECASE)
_PRIMARY_TUMOURS = ("01", "03", "09")  # solid, in blood, in marrow


def barcode(name: str, fields: int) -> str | None:
    """That of TCGA or TARGET, cut to the patient (3 fields), the sample (4) or the vial (5), if it has as many."""
    parts = _BARCODE.search(name)
    return "-".join(parts.groups()[:fields]).upper() if parts and parts[fields] else None


def is_tcga(name: str) -> bool:
    return name[:4].upper() == "TCGA" and _BARCODE.match(name) is not None


def gsm_accession(name: str) -> str | None:
    """That with which an id or a file name starts."""
    return found[0].upper() if (found := _GSM.match(name)) else None


def is_public_sample_id(name: str) -> bool:
    return _BARCODE.search(name) is not None or _GSM.match(name) is not None


def public_patient(name: str) -> str | None:
    """The patient, as the consortium writes them."""
    donor = _DONOR.search(name)
    return barcode(name, 3) or (re.sub(r"[._]", "-", donor[1].upper()) if donor else None)


def public_id(name: str) -> str | None:
    """What another study would know this patient, or else this sample, by."""
    accession = _GSM.search(name)
    return public_patient(name) or (accession[0].upper() if accession else None)


def is_normal_barcode(name: str) -> bool:
    return "10" <= _sample_type(name) <= "29"


def is_primary_tumour_barcode(name: str) -> bool:
    return _sample_type(name) in _PRIMARY_TUMOURS


def _sample_type(name: str) -> str:
    return (barcode(name, 4) or "")[-2:]
