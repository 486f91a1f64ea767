"""Run subtypes, a diagnostic and a prognostic signature on a real leukaemia cohort."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import pathstrata as ps
from pathstrata.cli import terminal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("pathstrata-demo"), help="default: %(default)s")


def run(given: Namespace) -> None:
    from pathstrata.io.output import check_folder

    for name in ("subtypes", "diagnosis", "prognosis"):
        check_folder(given.out / name, given.force)
    cohort, gene_sets = ps.demo_cohort(), ps.read_gene_sets()
    terminal.say(given, ["128 adults with acute lymphoblastic leukaemia (Chiaretti et al., Blood 2004)."])

    terminal.say(given, ["\n1. Subtypes: do they recover B and T lineage?"])
    terminal.save(
        given,
        ps.find_subtypes(cohort, gene_sets, labels="lineage", survival="relapse"),
        given.out / "subtypes",
    )

    terminal.say(given, ["\n2. Diagnosis: which B-lineage leukaemias have the BCR/ABL fusion?"])
    diagnosis = ps.find_signature(cohort.where("lineage", "B"), gene_sets, class_="molecular=BCR/ABL")
    terminal.save(given, diagnosis, given.out / "diagnosis")

    terminal.say(given, ["\n3. Prognosis: who relapses sooner?"])
    prognosis = ps.find_signature(cohort, gene_sets, survival="relapse")
    terminal.save(given, prognosis, given.out / "prognosis")
