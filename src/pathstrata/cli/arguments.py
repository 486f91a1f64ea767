"""The flags of each command. Those of an analysis have the names of the keys of its specification."""

from argparse import Action, ArgumentParser, BooleanOptionalAction
from collections.abc import Iterable
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import pathstrata as ps
from pathstrata.parameters import (
    DEFAULT_GENE_SETS,
    DEFAULT_MIN_SIZE,
    CelParameters,
    Collapse,
    OneOf,
    Parameters,
    Scale,
    ScoreMethod,
    SignatureParameters,
    SubtypeParameters,
    ValidationParameters,
    flag_of,
)
from pathstrata.registry import OUTCOMES


def build_parser() -> ArgumentParser:
    """The docstring of each command's function is its help."""
    parser = ArgumentParser(prog="pathstrata", description=ps.__doc__, epilog="New here? Try: pathstrata demo")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for add_flags in (_cel, _demo, _fetch, _inspect, _merge, _predict, _run, _score, _signature, _subtypes, _validate):
        name, text = add_flags.__name__.removeprefix("_"), add_flags.__doc__
        command = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        add_flags(command)
        running = command.add_argument_group("running")
        running.add_argument("--force", action="store_true", help="replace an earlier result")
        running.add_argument("--jobs", type=int, metavar="N", help="cores to use (default: all)")
        running.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster for folds, resamples and shuffles")
        running.add_argument("--quiet", action="store_true", help="print nothing but errors")
    return parser


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"pathstrata {version('pathstrata')}")
        parser.exit()


def _cel(parser: ArgumentParser) -> None:
    """Turn raw Affymetrix CEL files into a cohort folder, by GCRMA or RMA."""
    parser.add_argument("files", metavar="FILES", nargs="+", help="CEL files, folders of them, or GEO's _RAW.tar")
    _add_out(parser, "DIR")
    files = {
        "features": "a table that gives each probe set its gene, which the analyses need",
        "clinical": "a clinical table, by sample id or file name",
        "studies": "a table that gives each file its study; ComBat then removes their differences",
        "cdf": "the chip's layout: a CDF file or Bioconductor cdf package (default: the fetched one)",
        "probes": "the probes' sequences: a probe table or Bioconductor probe package (default: the fetched one)",
    }
    for name, text in files.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=text)
    parser.add_argument("--chip", metavar="TYPE", help="use only the files of this chip type")
    parser.add_argument(
        "--work-folder", metavar="DIR", type=Path, help="the place for temporary files (default: at --out)"
    )
    _add_parameters(parser, CelParameters)


def _demo(parser: ArgumentParser) -> None:
    """Run subtypes, a diagnostic and a prognostic signature on a real leukaemia cohort."""
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("pathstrata-demo"), help="default: %(default)s")


def _fetch(parser: ArgumentParser) -> None:
    """Download a public cohort or gene sets, as ordinary files."""
    parser.add_argument(
        "name",
        metavar="NAME",
        help="GSE31210, GSE4412-GPL96, GDS507, GPL570, TCGA-LUAD, kegg, reactome, wikipathways, hallmark, "
        "msigdb:COLLECTION, hgnc, or an Affymetrix chip such as HG-U133_Plus_2",
    )
    parser.add_argument("--out", metavar="DIR", type=Path, help="the folder to write (default: NAME)")
    parser.add_argument("--raw", action="store_true", help="also get a series' raw files, such as CEL files")
    parser.add_argument("--release", metavar="NAME", help="of MSigDB, such as 2024.1.Hs")
    parser.add_argument("--refresh", action="store_true", help="download again what is in the cache")


def _inspect(parser: ArgumentParser) -> None:
    """Show what was read from each cohort, and what looks wrong."""
    _add_data(parser)
    _add_gene_sets(parser)
    _add_outcomes(parser, OUTCOMES)
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def _merge(parser: ArgumentParser) -> None:
    """Join cohorts and remove their batch effects with ComBat."""
    _add_data(parser)
    _add_out(parser, "DIR")
    parser.add_argument("--batch", metavar="COLUMN", help="batches within the cohorts (default: each cohort is one)")
    parser.add_argument(
        "--covariates",
        metavar="COLUMN[,COLUMN]",
        action="append",
        help="differences to keep; never an outcome that you will analyse",
    )
    parser.add_argument(
        "--reference-batch", metavar="NAME", help="leave this batch as it is, and adjust the others to it"
    )
    parser.add_argument("--non-parametric", dest="parametric", action="store_false", help="use non-parametric priors")
    parser.add_argument("--mean-only", action="store_true", help="leave the variance of each batch alone")
    parser.add_argument(
        "--collapse",
        choices=get_args(Collapse),
        default="mean",
        help="mean over the probes of a gene (default: mean)",
    )


def _predict(parser: ArgumentParser) -> None:
    """Score new samples with a signature, or assign them to subtypes."""
    _add_model(parser)
    _add_data(parser, several=False)
    _add_out(parser, "FILE")
    _add_reference(parser, "; it may bring its labels")


def _run(parser: ArgumentParser) -> None:
    """Run the analyses of a study file, or make a result again from the study file in its folder."""
    parser.add_argument(
        "study", metavar="STUDY", type=Path, help="a study file, such as study.toml, or an output folder"
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="the folder to write (default: NAME-results beside NAME.toml; FOLDER-rerun for an output folder)",
    )


def _score(parser: ArgumentParser) -> None:
    """Score each pathway in each sample."""
    _add_data(parser, several=False)
    _add_out(parser, "FILE")
    _add_gene_sets(parser)
    parser.add_argument("--method", choices=get_args(ScoreMethod), default="faime", help="default: faime")
    parser.add_argument("--alpha", type=float, metavar="X", help=SignatureParameters.model_fields["alpha"].description)
    parser.add_argument(
        "--min-size",
        type=int,
        metavar="N",
        default=DEFAULT_MIN_SIZE,
        help="fewest measured genes in a set (default: %(default)s)",
    )
    parser.add_argument("--max-size", type=int, metavar="N", help="most measured genes in a set (default: no limit)")
    _add_reference(parser, ", in which zscore and gsva place each sample")


def _signature(parser: ArgumentParser) -> None:
    """Build a prognostic or diagnostic gene signature from one or more cohorts."""
    _add_data(parser)
    _add_out(parser, "DIR")
    _add_outcomes(parser, OUTCOMES)
    _add_clinical_columns(parser)
    parser.add_argument(
        "--clinic",
        metavar="COLUMN[,COLUMN]",
        action="append",
        help="variables that join the genes in the combined score, or none (default: those of --adjust, or else age, "
        "stage and grade)",
    )
    _add_comparisons(parser)
    parser.add_argument(
        "--validate",
        metavar="DATA",
        type=Path,
        action="append",
        default=[],
        help="a cohort that only judges the result; may be repeated",
    )
    parser.add_argument("--genes", metavar="FILE", type=Path, help="choose among these genes only, such as an assay's")
    _add_gene_sets(parser)
    _add_parameters(parser, SignatureParameters)


def _subtypes(parser: ArgumentParser) -> None:
    """Find subtypes and the programs behind them, name them, and compare them with labels and survival."""
    _add_data(parser)
    _add_out(parser, "DIR")
    _add_labels(parser)
    _add_outcomes(parser, ["survival"])
    _add_clinical_columns(parser)
    _add_gene_sets(parser)
    _add_parameters(parser, SubtypeParameters)


def _validate(parser: ArgumentParser) -> None:
    """Judge a signature, or a model of subtypes, in other cohorts."""
    _add_model(parser)
    _add_data(parser)
    _add_out(parser, "DIR")
    _add_outcomes(parser, OUTCOMES)
    _add_clinical_columns(parser)
    _add_comparisons(parser)
    _add_labels(parser)
    _add_parameters(parser, ValidationParameters)


# Flags that several commands share


def _add_data(parser: ArgumentParser, several: bool = True) -> None:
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
        metavar="CONDITION",
        action="append",
        default=[],
        help="use only these samples: COLUMN=VALUE[,VALUE], or with != < <= > >=; may be repeated",
    )


def _add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model.json, a table of weights or of centroids, lung-prognosis-43 or lung-adenocarcinoma-32",
    )


def _add_out(parser: ArgumentParser, kind: Literal["DIR", "FILE"]) -> None:
    parser.add_argument(
        "--out",
        metavar=kind,
        type=Path,
        required=True,
        help=f"the {'folder' if kind == 'DIR' else 'table'} to write",
    )


def _add_gene_sets(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gene-sets",
        metavar="NAME|FILE",
        default=DEFAULT_GENE_SETS,
        help="reactome (default), hallmark, wikipathways, kegg (downloaded), a GMT file, or a table of sets and genes",
    )


def _add_outcomes(parser: ArgumentParser, keys: Iterable[str]) -> None:
    for key in keys:
        kind = OUTCOMES[key]
        action = "append" if kind.repeatable else "store"
        parser.add_argument(flag_of(key), dest=key, metavar=kind.metavar, action=action, help=kind.help)
    parser.add_argument("--event-value", metavar="VALUE", help="the value that marks an event, where that is not clear")


def _add_clinical_columns(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--adjust",
        metavar="COLUMN[,COLUMN]",
        action="append",
        help="covariates that the result must add to",
    )
    parser.add_argument(
        "--treatment", metavar="COLUMN", help="test whether its effect differs with the score or subtype"
    )


def _add_reference(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--reference", metavar="DATA", type=Path, help=f"a cohort measured in the same way{purpose}")


def _add_labels(parser: ArgumentParser) -> None:
    parser.add_argument("--labels", metavar="COLUMN", help="known classes to compare subtypes with")


def _add_parameters(parser: ArgumentParser, parameters: type[Parameters]) -> None:
    """A flag for each field. One that is not given stays None, so that the preset decides."""
    group = parser.add_argument_group("method")
    for name, field in parameters.model_fields.items():
        kind: Any = field.annotation
        if get_origin(kind) is UnionType:
            kind = next(option for option in get_args(kind) if option is not NoneType)
        values = [] if field.default in (None, ()) else [f"default: {field.default}"]
        if name in parameters.PAPER:
            values.append(f"paper: {parameters.PAPER[name]}")
        text = f"{field.description} ({'; '.join(values)})" if values else field.description
        if registered := [mark.names for mark in field.metadata if isinstance(mark, OneOf)]:
            shape: dict[str, Any] = {"choices": list(registered[0])}
        elif get_origin(kind) is Literal:
            shape = {"choices": get_args(kind)}
        elif kind == tuple[str, ...]:
            shape = {"action": "append", "metavar": "NAME"}
        elif get_origin(kind) is tuple:
            shape = {"type": numbers, "metavar": "X[,X]"}
        elif kind is bool:
            shape = {"action": BooleanOptionalAction}
        else:
            shape = {"type": kind, "metavar": {int: "N", str: "NAME"}.get(kind, "X")}
        group.add_argument(flag_of(name), help=text, **shape)


def _add_comparisons(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--stratify",
        metavar="COLUMN",
        help="compare patients only within each value, such as a treatment (default: columns that record how, where "
        "or when samples were handled or treated, if they go with the outcome and with expression; none: never)",
    )
    parser.add_argument(
        "--compare",
        metavar="MODEL",
        action="append",
        default=[],
        help="another signature to compare with; may be repeated",
    )


def numbers(text: str) -> tuple[float, ...]:
    """argparse quotes this name when it refuses a value."""
    return tuple(float(part) for part in text.split(",") if part)
