"""Which kind of outcome some flags or a stored model have."""

from collections.abc import Mapping
from typing import Any

from pathstrata.errors import InputError
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.registry import OUTCOMES, load


def parse_outcome(keys: Mapping[str, Any], default: OutcomeSpec | None = None) -> OutcomeSpec | None:
    """The outcome that these flags, keywords or study-file keys ask for; else the `default`, with their options."""
    asked = [
        name for name, kind in OUTCOMES.items() if (keys.get(name) if kind.repeatable else keys.get(name) is not None)
    ]
    if len(asked) > 1:
        raise InputError(f"Give either --{' or --'.join(asked)}, and only one of the two.")
    if not asked:
        given = {name: value for name, value in keys.items() if name not in OUTCOMES and value is not None}
        return default and parse_outcome(default.as_keys | given)
    variants = (each for each in map(load, OUTCOMES[asked[0]].variants) if each.takes(keys))
    kind: type[OutcomeSpec] = next(variants, None) or load(OUTCOMES[asked[0]].spec)
    return kind.parse(keys)


def stored_outcome(stored: Mapping[str, Any]) -> OutcomeSpec | None:
    """The outcome whose fields are filled in among those of a model."""
    for place in (each for kind in OUTCOMES.values() for each in (kind.spec, *kind.variants)):
        spec: type[OutcomeSpec] = load(place)
        if own := {name: stored[name] for name in spec.model_fields if stored.get(name) not in (None, (), [])}:
            return spec(**own)
    return None


def outcome_fields(spec: OutcomeSpec) -> dict[str, Any]:
    """The outcome among the `parameters` of `summary.json`, which always has the keys of the first two kinds."""
    return {"survival": (), "event_value": None, "target": None} | dict(spec)
