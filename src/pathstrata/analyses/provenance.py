"""The record of what a result was made from, and with what."""

import math
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets


def provenance(
    cohorts: Iterable[Cohort], parameters: Mapping[str, Any], gene_sets: GeneSets | None = None
) -> dict[str, Any]:
    """Files go by their name and checksum alone: a summary is for sharing, and paths tell of their owner."""
    inputs = [
        {
            "cohort": c.name,
            "samples": len(c.samples),
            "scale": c.scale,
            "notes": c.notes,
            "sha256": c.checksums,
        }
        for c in cohorts
    ]
    return {
        "parameters": dict(parameters),
        **({"seed": parameters["seed"]} if "seed" in parameters else {}),
        "inputs": inputs,
        **({"gene_sets": {"name": gene_sets.name, "sha256": gene_sets.checksum}} if gene_sets else {}),
        "versions": versions(),
    }


def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in ("pathstrata", "numpy", "scipy", "pandas")}


def as_json(value: Any) -> Any:
    """Plain Python values, with None for what is not a finite number."""
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
