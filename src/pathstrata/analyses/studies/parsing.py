"""From a study file to a plan whose keys, references and paths have been checked."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from pathstrata.analyses.models import BUILT_IN_MODELS
from pathstrata.analyses.studies.entries import ANALYSES, Analysis, CohortEntry, Heading, OnCohorts, SignatureEntry
from pathstrata.analyses.studies.mistakes import Mistakes
from pathstrata.analyses.studies.recipe import AUTOMATIC, FORMAT_VERSION
from pathstrata.analyses.studies.values import Scope, listed
from pathstrata.errors import InputError, listing, suggestion
from pathstrata.io.files import open_text

Table = TypeVar("Table", bound=BaseModel)

_MOST_BYTES = 2**26
_WORDING = {
    "missing": "This key is needed. Add it.",
    "too_short": "This is empty. Fill it in.",
    **dict.fromkeys(["dict_type", "model_type"], "Give a table: a [heading] in single brackets, or { key = value }."),
}


@dataclass(frozen=True)
class Plan:
    """A study in which every analysis names its cohorts and gene sets. `file` is None for one made from flags."""

    cohorts: Mapping[str, CohortEntry]
    analyses: Mapping[str, Analysis]
    file: Path | None
    written_by: str | None


def read_plan(path: Path) -> Plan:
    with open_text(path, _MOST_BYTES) as stream:
        text = stream.read()
    try:
        study = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in straight double quotes, and so does a key with spaces; "
            "paths take / and not \\; a key or [heading] stands only once."
        ) from None
    if isinstance(version := study.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(f"{path} is for a newer pathstrata (format {version}). Upgrade pathstrata to run it.")
    return parse_plan(study, path)


def parse_plan(study: Mapping[str, Any], file: Path | None = None) -> Plan:
    """Paths start from the file's folder or, without a file, from the working directory."""
    mistakes, tables = Mistakes(file), _tables(study, "cohorts")
    scope = Scope((file.resolve() if file.is_symlink() else file).parent if file else Path(), list(tables))
    heading = _checked(Heading, study, (), scope, mistakes)
    cohorts = {name: _cohort(table, ("cohorts", name), scope, mistakes) for name, table in tables.items()}
    roles = {name: entry.role for name, entry in cohorts.items() if entry}
    analyses: dict[str, Analysis | None] = {}
    for name, table in _tables(study, "analyses").items():
        key = ("analyses", name)
        if not re.fullmatch(r"\w[\w-]{0,99}", name) or name.lower() in [*map(str.lower, analyses), *BUILT_IN_MODELS]:
            mistakes.add(key, "This also names a folder. Give a name of its own, of letters, digits, _ and -.")
        entry = _analysis(table, key, scope, mistakes)
        if isinstance(entry, OnCohorts) and len(roles) == len(cohorts):
            entry = _with_cohorts(entry, roles, key, mistakes)
        if entry and heading and getattr(entry, "gene_sets", "") is None:
            entry = entry.model_copy(update={"gene_sets": heading.gene_sets})
        analyses[name] = entry
        if entry is None or entry.kind in ("subtypes", "signature"):
            scope = replace(scope, models=[*scope.models, name])
    mistakes.report()
    return Plan(
        {name: entry for name, entry in cohorts.items() if entry},
        {name: entry for name, entry in analyses.items() if entry},
        file,
        heading.written_by if heading else None,
    )


def _tables(study: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    """The named tables under a key. Anything else there is reported when the enclosing table is checked."""
    given = study.get(key)
    return {name: table for name, table in given.items() if isinstance(table, dict)} if isinstance(given, dict) else {}


def _cohort(table: dict[str, Any], key: tuple[str, ...], scope: Scope, mistakes: Mistakes) -> CohortEntry | None:
    entry = _checked(CohortEntry, table, key, scope, mistakes)
    if ("data" in table) == ("in_memory" in table):
        problem = "Remove in_memory to use this." if "data" in table else "Give a folder, a file or an accession."
        mistakes.add((*key, "data"), problem)
    for name, endpoint in _tables(table, "endpoints").items():
        if set(endpoint) & {"time", "start", "end"} not in ({"time"}, {"start", "end"}):
            mistakes.add((*key, "endpoints", name), "Give the column of the time, or those of the start and end dates.")
        elif "start" in endpoint and endpoint["start"] == endpoint["end"]:
            mistakes.add((*key, "endpoints", name, "end"), "This is the column of the start too. Give another.")
        if "censored_value" in endpoint and "event_value" not in endpoint:
            mistakes.add((*key, "endpoints", name, "event_value"), "This is needed beside censored_value. Add it.")
        if not re.fullmatch(r"\w+", name):
            mistakes.add((*key, "endpoints", name), "Name an endpoint with letters, digits and _, such as os.")
    return entry


def _analysis(table: dict[str, Any], key: tuple[str, ...], scope: Scope, mistakes: Mistakes) -> Analysis | None:
    if (kind := ANALYSES.get(str(table.get("type")))) is None:
        close = suggestion(table.get("type", key[-1]), ANALYSES)
        mistakes.add((*key, "type"), f"Say which analysis this is.{close} Choose from: {listing(ANALYSES)}.")
        return None
    fields = kind.PARAMETERS.model_fields if kind.PARAMETERS else {}
    parameters = {name: _parameter(value, fields[name].default) for name, value in table.items() if name in fields}
    if "parameters" in table:
        mistakes.add((*key, "parameters"), "Write each parameter directly in the analysis' table, such as seed = 1.")
    for name, value in parameters.items():
        if isinstance(value, bool) and fields[name].annotation is not bool:
            mistakes.add((*key, name), f"This cannot be true or false ({fields[name].description}).")
    if kind.PARAMETERS:
        _checked(kind.PARAMETERS, parameters, key, scope, mistakes)
    rest = {name: value for name, value in table.items() if name not in fields}
    return _checked(kind, rest | {"parameters": parameters}, key, scope, mistakes, list(fields))


def _parameter(value: object, default: object) -> object:
    if isinstance(default, tuple):
        return listed(value)
    return None if value == AUTOMATIC and default is None else value


def _with_cohorts(entry: OnCohorts, roles: Mapping[str, str], key: tuple[str, ...], mistakes: Mistakes) -> OnCohorts:
    """An analysis that does not name its cohorts takes them by their role."""
    aside = entry.validate_in if isinstance(entry, SignatureEntry) else []
    own = entry.cohorts
    if own is None:
        own = [name for name, role in roles.items() if role == entry.ROLE and name not in (aside or [])]
    if aside is None:
        aside = [name for name, role in roles.items() if role == "validation" and name not in own]
    if not own:
        mistakes.add((*key, "cohorts"), f'There is no cohort for this. Name some, or give one role = "{entry.ROLE}".')
    if entry.kind == "export" and len(own) > 1:
        mistakes.add((*key, "cohorts"), "Name one cohort. To join several, use the type merge.")
    if repeated := {name for name in own + aside if (own + aside).count(name) > 1}:
        mistakes.add((*key, "cohorts"), f"{listing(sorted(repeated))} would be used twice. Name each cohort once.")
    return entry.model_copy(update={"cohorts": own, **({"validate_in": aside} if entry.kind == "signature" else {})})


def _checked(
    kind: type[Table],
    table: Mapping[str, Any],
    key: tuple[str, ...],
    scope: Scope,
    mistakes: Mistakes,
    other_keys: Sequence[str] = (),
) -> Table | None:
    try:
        return kind.model_validate(table, context=scope)
    except ValidationError as error:
        for problem in error.errors():
            place = problem["loc"]
            if problem["type"] == "extra_forbidden":
                known = _keys(kind, place[:-1]) + [*other_keys] * (len(place) == 1)
                text = f"Unknown key.{suggestion(place[-1], known) or f' Choose from: {listing(known, 60)}.'}"
            elif place == ("format_version",):
                text = f"Begin the file with this line, without quotes: format_version = {FORMAT_VERSION}"
            elif problem["type"] == "value_error":
                text = str(problem["ctx"]["error"])
            else:
                text = _WORDING.get(problem["type"], f"This cannot be {problem['input']!r}. {problem['msg']}.")
            mistakes.add((*key, *place), text)
    return None


def _keys(kind: type[BaseModel], place: Sequence[object]) -> list[str]:
    """The keys of the table at a place within a table of this kind."""
    fields = {field.alias or name: field for name, field in kind.model_fields.items() if name != "parameters"}
    return _keys(next(_tables_within(fields[str(place[0])].annotation)), ()) if place else list(fields)


def _tables_within(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _tables_within(part)
