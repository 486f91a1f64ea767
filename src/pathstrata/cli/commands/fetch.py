"""Download a public cohort or gene sets, as ordinary files."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathstrata.cli import terminal


def add_arguments(parser: ArgumentParser) -> None:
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


def run(given: Namespace) -> None:
    from pathstrata.analyses.fetching import fetch

    result = fetch(
        given.name, given.out, raw=given.raw, release=given.release, refresh=given.refresh, force=given.force
    )
    terminal.say(given, [*result.notes, f"Folder: {result.folder}"])
