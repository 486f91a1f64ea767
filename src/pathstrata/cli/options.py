"""Options that several commands share."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from pathstrata.parameters import DEFAULT_GENE_SETS, OneOf, Parameters, Scale


def add_data(parser: ArgumentParser, several: bool = True) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="+" if several else 1,
        type=Path,
        help="a cohort folder, an expression file, or an accession such as GSE31210 or TCGA-LUAD",
    )
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--clinical",
        metavar="FILE",
        type=Path,
        action="append",
        help="a clinical table, if it is not in the folder; may be repeated",
    )
    group.add_argument(
        "--features",
        metavar="FILE",
        type=Path,
        action="append",
        help="a table that gives each probe its gene, or a platform such as GPL570; once, or once for each file",
    )
    group.add_argument("--samples-in", choices=["columns", "rows"], help="where a table leaves that unclear")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark, where 1,234 could be either")
    group.add_argument(
        "--scale",
        choices=get_args(Scale),
        action="append",
        help="instead of detecting it; once for all cohorts, or once for each",
    )
    group.add_argument("--keep-symbols", action="store_true", help="do not change gene ids to current human symbols")
    group.add_argument(
        "--where",
        metavar="COLUMN=VALUE[,VALUE]",
        action="append",
        default=[],
        help="use only these samples; may be repeated",
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model.json, a gene and weight table, lung-prognosis-43 or lung-adenocarcinoma-32",
    )


def add_out(parser: ArgumentParser, kind: Literal["DIR", "FILE"]) -> None:
    parser.add_argument(
        "--out",
        metavar=kind,
        type=Path,
        required=True,
        help=f"the {'folder' if kind == 'DIR' else 'table'} to write",
    )


def add_gene_sets(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gene-sets",
        metavar="NAME|FILE",
        default=DEFAULT_GENE_SETS,
        help="reactome (default), hallmark, wikipathways, kegg (downloaded), a GMT file, or a table of sets and genes",
    )


def add_survival(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--survival",
        metavar="NAME|TIME:EVENT",
        action="append",
        help="os means columns such as os_days and os_event; START:END:EVENT takes dates; may be repeated",
    )
    parser.add_argument("--event-value", metavar="VALUE", help="the value that marks an event, where that is not clear")


def add_class(parser: ArgumentParser) -> None:
    parser.add_argument("--class", dest="class_", metavar="COLUMN=VALUE", help="the class to tell from the rest")


def add_adjust(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--adjust",
        metavar="COLUMN[,COLUMN]",
        action="append",
        help="covariates that the result must add to",
    )


def add_reference(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--reference", metavar="DATA", type=Path, help=f"a cohort measured in the same way, {purpose}")


def add_labels(parser: ArgumentParser) -> None:
    parser.add_argument("--labels", metavar="COLUMN", help="known classes to compare subtypes with")


def add_outcome(parser: ArgumentParser) -> None:
    add_survival(parser)
    add_class(parser)
    add_adjust(parser)
    parser.add_argument(
        "--stratify",
        metavar="COLUMN",
        help="compare patients only within each value, such as a treatment (default: a batch or cohort column that "
        "goes with the outcome; none: never)",
    )
    parser.add_argument(
        "--compare",
        metavar="MODEL",
        action="append",
        default=[],
        help="another signature to compare with; may be repeated",
    )


def add_parameters(parser: ArgumentParser, parameters: type[Parameters]) -> None:
    """A flag for each field. One that is not given stays None, so that the preset decides."""
    group = parser.add_argument_group("method")
    for name, field in parameters.model_fields.items():
        kind: Any = field.annotation
        if get_origin(kind) is UnionType:
            kind = next(option for option in get_args(kind) if option is not NoneType)
        values = [f"default: {field.default}"] * (field.default is not None)
        values += [f"paper: {parameters.PAPER[name]}"] if name in parameters.PAPER else []
        text = f"{field.description} ({'; '.join(values)})" if values else field.description
        if registered := [mark.names for mark in field.metadata if isinstance(mark, OneOf)]:
            shape: dict[str, Any] = {"choices": list(registered[0])}
        elif get_origin(kind) is Literal:
            shape = {"choices": get_args(kind)}
        elif get_origin(kind) is tuple:
            shape = {"type": numbers, "metavar": "X[,X]"}
        elif kind is bool:
            shape = {"action": BooleanOptionalAction}
        else:
            shape = {"type": kind, "metavar": {int: "N", str: "NAME"}.get(kind, "X")}
        group.add_argument(f"--{name.replace('_', '-')}", help=text, **shape)


def numbers(text: str) -> tuple[float, ...]:
    return tuple(float(part) for part in text.split(",") if part)
