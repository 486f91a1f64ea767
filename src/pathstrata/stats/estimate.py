"""An estimated probability with its uncertainty."""

from dataclasses import dataclass

from pathstrata.stats.p_values import Z_95


@dataclass(frozen=True)
class Estimate:
    """A C-index or an area under a ROC curve, with its standard error and normal 95% limits within 0 and 1."""

    value: float
    se: float

    @property
    def lower(self) -> float:
        return max(self.value - Z_95 * self.se, 0.0)

    @property
    def upper(self) -> float:
        return min(self.value + Z_95 * self.se, 1.0)
