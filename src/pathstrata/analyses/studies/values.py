"""The kinds of value in a study file, each with its check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo

from pathstrata.analyses.gene_sets import locate_gene_sets
from pathstrata.analyses.models import BUILT_IN_MODELS
from pathstrata.analyses.paths import Source, locate
from pathstrata.analyses.reading import is_cohort_name
from pathstrata.data.cells import as_names, as_text, split_assignment
from pathstrata.errors import InputError, listing, suggestion
from pathstrata.io.files import file_of, reading
from pathstrata.sources.geo import PLATFORM


@dataclass(frozen=True)
class Scope:
    """What a value may refer to: the folder that paths start from, the cohorts, and the models made so far."""

    base: Path
    cohorts: Sequence[str] = ()
    models: Sequence[str] = ()


def _scope(info: ValidationInfo) -> Scope:
    assert isinstance(info.context, Scope)
    return info.context


def _source(value: object) -> str | Path:
    if not isinstance(value, str | Path) or not str(value).strip() or "\0" in str(value):
        raise InputError(f"Give a path or a name in quotes, not {value!r}.")
    try:
        Path(value).expanduser()
    except RuntimeError:
        raise InputError(f"{value} begins with ~ but names no home folder. Begin it with ~/ or ./") from None
    return value


def _existing(value: object, info: ValidationInfo, is_name: Callable[[str], object] = lambda _: False) -> Source:
    with reading(Path(_source(value))):
        source = locate(_source(value), is_name, _scope(info).base)
        if isinstance(source, Path) and not file_of(source).exists():
            close = suggestion(source.name, (path.name for path in source.parent.glob("*")))
            raise InputError(f"There is no file or folder {source}.{close} Check the path.")
    return source


def _model(value: object, info: ValidationInfo) -> Source:
    names = [*_scope(info).models, *BUILT_IN_MODELS]
    if isinstance(value, str) and value in names:
        return value
    path = _scope(info).base / Path(_source(value)).expanduser()
    with reading(path):
        if not file_of(path).exists():
            raise InputError(
                f"There is no model {str(value)!r}.{suggestion(value, names)} Give a model.json, a table of genes and "
                f"weights, or one of: {listing(names, 20)}."
            )
    return path


def located_gene_sets(value: object, info: ValidationInfo) -> Source:
    with reading(Path(_source(value))):
        return locate_gene_sets(_source(value), _scope(info).base)


def _cohort(name: str, info: ValidationInfo) -> str:
    if name not in (known := _scope(info).cohorts):
        raise InputError(f"There is no cohort {name!r}.{suggestion(name, known)} Choose from: {listing(known, 20)}.")
    return name


def _text(value: object) -> str:
    if not isinstance(value, str | int | float):
        raise InputError(f"Give text in quotes, a number, true or false, not {value}.")
    return as_text(value)


def listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _wanted(value: object) -> str | list[str]:
    if value == []:
        raise InputError("The list is empty, so no sample would be left. Give a value, or remove the key.")
    return list(map(_text, value)) if isinstance(value, list) else _text(value)


def _class(value: object) -> tuple[str, str]:
    if isinstance(value, str):
        return split_assignment(value, "--class")
    if not isinstance(value, dict) or len(value) != 1:
        raise InputError('Give one column with one value, such as { histology = "adenocarcinoma" }.')
    return next((column, _text(label)) for column, label in value.items())


OneOrMore = BeforeValidator(listed)

Text: TypeAlias = Annotated[str, BeforeValidator(_text)]
Texts: TypeAlias = Annotated[list[Text], Field(min_length=1), OneOrMore]
Names: TypeAlias = Annotated[list[Text], OneOrMore, AfterValidator(lambda names: list(as_names(names)))]
Class: TypeAlias = Annotated[tuple[str, str], BeforeValidator(_class)]
Filters: TypeAlias = dict[str, Annotated[str | list[str], BeforeValidator(_wanted)]]
CohortNames: TypeAlias = Annotated[list[Annotated[str, AfterValidator(_cohort)]], OneOrMore]
File: TypeAlias = Annotated[Path, PlainValidator(lambda value, info: _existing(value, info))]
Data: TypeAlias = Annotated[Source, PlainValidator(lambda value, info: _existing(value, info, is_cohort_name))]
Features: TypeAlias = Annotated[Source, PlainValidator(lambda value, info: _existing(value, info, PLATFORM.fullmatch))]
ModelSource: TypeAlias = Annotated[Source, PlainValidator(_model)]
