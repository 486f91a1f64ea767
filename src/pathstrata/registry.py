"""The kinds of outcome, the learners and the clusterers. Each is one file, and one line here.

They are given by name, so that `--help` and a study file's checks can list them without importing any.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class OutcomeKind:
    """`spec` names an `OutcomeSpec`, and `variants` any that the same flag may ask for. The rest describes the flag."""

    spec: str
    metavar: str
    help: str
    repeatable: bool = False
    variants: tuple[str, ...] = ()


# By flag, which is also the keyword argument and the key of study files.
OUTCOMES = {
    "survival": OutcomeKind(
        "pathstrata.outcomes.survival_spec:SurvivalSpec",
        "NAME|TIME:EVENT",
        "os means columns such as os_days and os_event; START:END:EVENT takes dates; may be repeated",
        repeatable=True,
    ),
    "class": OutcomeKind(
        "pathstrata.outcomes.binary:BinarySpec",
        "COLUMN[=VALUE]",
        "the class to tell from the rest or, without a value, all the classes of the column",
        variants=("pathstrata.outcomes.classes_spec:ClassesSpec",),
    ),
    "value": OutcomeKind("pathstrata.outcomes.continuous_spec:ContinuousSpec", "COLUMN", "a number to predict"),
}

# By the value of --weights.
LEARNERS = {
    "ridge": "pathstrata.signatures.learners.ridge:RidgeLearner",
    "sign": "pathstrata.signatures.learners.sign:SignLearner",
    "blend": "pathstrata.signatures.learners.blend:BlendLearner",
}

# By the value of --clustering.
CLUSTERERS = {
    "kmeans": "pathstrata.subtypes.clusterers.kmeans:KMeansClusterer",
    "vote": "pathstrata.subtypes.clusterers.vote:VoteClusterer",
}


def load(name: str) -> Any:
    """The class that `module:Class` names."""
    return resolve_name(name)
