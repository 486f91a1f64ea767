"""Score each pathway in each sample."""

from argparse import ArgumentParser, Namespace
from typing import get_args

import pathstrata as ps
from pathstrata.cli import files, options, terminal
from pathstrata.errors import listing
from pathstrata.parameters import DEFAULT_MIN_SIZE, ScoreMethod
from pathstrata.parameters.signatures import SignatureParameters


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser, several=False)
    options.add_out(parser, "FILE")
    options.add_gene_sets(parser)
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
    options.add_reference(parser, "in which zscore and gsva place each sample")


def run(given: Namespace) -> None:
    from pathstrata.dataset.quality import check_cohorts
    from pathstrata.io.output import output_file
    from pathstrata.io.tables import write_in_blocks

    files.check_out_file(given, given.gene_sets)
    gene_sets = ps.read_gene_sets(given.gene_sets)
    cohort, reference = files.read_with_reference(given)
    scores = ps.score_pathways(
        cohort.expression,
        gene_sets,
        given.method,
        alpha=given.alpha,
        min_size=given.min_size,
        max_size=given.max_size,
        reference=reference.expression if reference else None,
    )
    dropped = scores.attrs.pop("dropped_sets")
    with output_file(given.out, given.force) as path:
        write_in_blocks(path, scores.index, scores.columns, scores.to_numpy().__getitem__, "pathway")
    lines = [*cohort.notes, *(finding.text for finding in check_cohorts([cohort]))]
    if dropped:
        lines.append(
            f"{len(dropped):,} sets have too few or too many measured genes, and were dropped: {listing(dropped)}."
        )
    if given.method in ("zscore", "gsva"):
        lines.append(
            f"{given.method} scores are relative to the samples of {(reference or cohort).name}. Keep them as "
            "--reference for later samples."
        )
    terminal.say(given, [*lines, f"Scores of {len(scores):,} sets in {scores.shape[1]:,} samples: {given.out}"])
