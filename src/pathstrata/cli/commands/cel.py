"""Turn raw Affymetrix CEL files into a cohort folder, by GCRMA or RMA."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathstrata.cli import files, options, terminal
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
    from pathstrata.workflows.cel import read_cel

    parameters = options.parameters_of(given, CelParameters)
    files.check_out_folder(given)
    # The system's temporary folder is often small, or held in memory.
    at_out = given.out if given.out.is_dir() else given.out.parent
    result = read_cel(
        given.files,
        chip=given.chip,
        work_folder=given.work_folder or at_out,
        **{name: getattr(given, name) for name in _FILES},
        **parameters,
    )
    result.save(given.out, force=given.force)
    terminal.say(given, [*result.notes, f"Cohort: {given.out}"])
