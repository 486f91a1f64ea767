"""The names of chip types."""

import re

CHIPS = (
    *("HG-U133_Plus_2", "HG-U133A", "HG-U133A_2", "HG-U133B", "HT_HG-U133A", "HT_HG-U133B", "HT_HG-U133_Plus_PM"),
    *("HG_U95A", "HG_U95Av2", "HG_U95B", "HG_U95C", "HG_U95D", "HG_U95E", "HG-Focus", "HG-U219", "HC_G110", "Hu6800"),
    *("PrimeView", "U133_X3P", "Mouse430_2", "Mouse430A_2", "MOE430A", "MOE430B", "MG_U74Av2", "Rat230_2", "Test3"),
)


def chip_key(name: str) -> str:
    """A chip type as Bioconductor's package names spell it."""
    return re.sub(r"[\W_]", "", name.lower())


def chip_named_in(name: str, candidate: str) -> str | None:
    """The chip type, among the known ones and `candidate`, that the name of a layout starts with."""
    fitting = [chip for chip in (candidate, *CHIPS) if chip_key(name).startswith(chip_key(chip))]
    return max(fitting, key=lambda chip: len(chip_key(chip)), default=None)
