"""Run subtypes, a diagnostic and a prognostic signature on a real leukaemia cohort."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathstrata.cli import studies, terminal

_ANALYSES = {
    "subtypes": {"type": "subtypes", "labels": "lineage", "survival": "relapse"},
    "diagnosis": {"type": "signature", "class": "molecular=BCR/ABL", "where": {"lineage": "B"}},
    "prognosis": {"type": "signature", "survival": "relapse"},
}
_QUESTIONS = {
    "subtypes": "1. Subtypes: do they recover B and T lineage?",
    "diagnosis": "2. Diagnosis: which B-lineage leukaemias have the BCR/ABL fusion?",
    "prognosis": "3. Prognosis: who relapses sooner?",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("pathstrata-demo"), help="default: %(default)s")


def run(given: Namespace) -> None:
    from pathstrata.analyses.reading import DEMO

    terminal.say(given, ["128 adults with acute lymphoblastic leukaemia (Chiaretti et al., Blood 2004)."])
    studies.show(given, studies.run_tables(given, {"leukaemia": {"data": DEMO}}, _ANALYSES), _QUESTIONS)
