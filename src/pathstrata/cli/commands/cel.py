"""Turn raw Affymetrix CEL files into a cohort folder, by GCRMA or RMA."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathstrata.cli import options, studies
from pathstrata.parameters.cel import CelParameters

_FILES = {
    "features": "a table that gives each probe set its gene, which the analyses need",
    "clinical": "a clinical table, by sample id or file name",
    "studies": "a table that gives each file its study; ComBat then removes their differences",
    "cdf": "the chip's layout: a CDF file or Bioconductor cdf package (default: the fetched one)",
    "probes": "the probes' sequences: a probe table or Bioconductor probe package (default: the fetched one)",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILES", nargs="+", help="CEL files, folders of them, or GEO's _RAW.tar")
    options.add_out(parser, "DIR")
    for name, text in _FILES.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=text)
    parser.add_argument("--chip", metavar="TYPE", help="use only the files of this chip type")
    parser.add_argument(
        "--work-folder", metavar="DIR", type=Path, help="the place for temporary files (default: at --out)"
    )
    options.add_parameters(parser, CelParameters)


def run(given: Namespace) -> None:
    studies.run_flags(given, "cel")
