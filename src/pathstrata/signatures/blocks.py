"""Samples whose values can be compared with each other: one cohort, or all after ComBat."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.signatures.measured import Measured

Level: TypeAlias = Literal["pathways", "genes"]


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    rows: Ints  # each column's position in the dataset
    covariates: Floats  # columns x terms
    genes: Measured
    pathways: Measured
    # By level and outcome. A whole cohort is in many training sets, and is tested once for all of them.
    tests: dict[tuple[Level, int], Floats] = field(default_factory=dict)

    @property
    def used(self) -> Bools:
        return self.genes.used
