"""Writing results so that they appear whole or not at all, and never at the cost of the user's own files."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pathstrata.errors import InputError, listing
from pathstrata.io.files import checksum, file_of
from pathstrata.io.staging import exchange, files_in, lies_in, recover, scratch_in, writing

SUMMARY = "summary.json"
STUDY_FILE = "study.toml"


def check_folder(folder: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a destination that the result could not be written to, or only by removing `inputs`."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    with writing(folder):
        recover(folder)
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"Cannot write {folder}: {nearest} is no folder that you may write in. Give another --out."
            )
        earlier = earlier_files(folder)
    if earlier and not force:
        raise InputError(f"{folder} holds an earlier result. Replace it with --force, or choose another folder.")
    for study in (folder / name for name in earlier if Path(name).name == STUDY_FILE):
        if _summary_in(study.parent).get("study_sha256") != checksum(study):
            raise InputError(
                f"{study} has been edited, and replacing the result would lose that. Give it another name, or choose "
                "another folder."
            )
    _refuse_foreign(folder, [SUMMARY, STUDY_FILE], earlier)
    replaced = {(folder / name).resolve() for name in earlier}
    if lost := [path for path in inputs if file_of(path).resolve() in replaced]:
        raise InputError(f"Replacing the result in {folder} would remove the input {lost[0]}. Choose another folder.")


def check_file(path: Path, force: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out a file name, such as {path / 'result.tsv'}.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Give --out a file name.")
    if path.exists() and path.stat().st_size and not force:
        raise InputError(f"{path} exists. Replace it with --force, or choose another name.")


@contextmanager
def output_file(path: Path, force: bool) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` once the block has finished."""
    check_file(path, force)
    with writing(path), scratch_in(path.parent, path) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new" / path.name
        (scratch / "new" / path.name).replace(path)


@contextmanager
def output_folder(folder: Path, force: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder to fill, ending with `write_summary`. After the block, its files move to `folder`."""
    check_folder(folder, force, inputs)
    existed = folder.is_dir()
    with writing(folder), scratch_in(folder if existed else folder.parent, folder) as scratch:
        staged = scratch / "new"
        staged.mkdir()
        yield staged
        if not existed:
            staged.rename(folder)
            return
        files = files_in(staged)
        parts = [Path(name).parent for name in files if Path(name).name == SUMMARY]
        for part in parts:
            check_folder(folder / part, force)  # another run may have finished meanwhile
        earlier = sorted({(part / name).as_posix() for part in parts for name in earlier_files(folder / part)})
        _refuse_foreign(folder, files, earlier)
        # Summaries leave first and arrive last, so that a folder that has one is whole.
        exchange(scratch, sorted(earlier, key=_arrival, reverse=True), sorted(files, key=_arrival))


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """The summary lists the files, which is how a later run tells them from the user's own."""
    record = {**summary, "study_sha256": checksum(folder / STUDY_FILE), "files": [*files_in(folder), SUMMARY]}
    text = json.dumps(record, indent=2, allow_nan=False, ensure_ascii=False)
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def earlier_files(folder: Path) -> list[str]:
    """The files of an earlier result that are still in the folder."""
    listed = {name for name in map(str, _summary_in(folder).get("files", [])) if lies_in(folder, name)}
    # One analysis of several may have been replaced since, and then its own summary knows best.
    for part in [Path(name).parent for name in listed if name.endswith(f"/{SUMMARY}")]:
        if (folder / part).resolve() != folder.resolve():
            listed |= {(part / name).as_posix() for name in earlier_files(folder / part)}
    return sorted(listed)


def _summary_in(folder: Path) -> dict[str, Any]:
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        return dict(summary) if "pathstrata" in summary["versions"] and isinstance(summary["files"], list) else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _arrival(name: str) -> tuple[bool, bool]:
    return name == SUMMARY, Path(name).name == SUMMARY


def _refuse_foreign(folder: Path, names: Iterable[str], earlier: list[str]) -> None:
    if foreign := [name for name in names if name not in earlier and (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {listing(foreign)}, which pathstrata did not write as part of its result there. Move "
            "that, or choose another folder."
        )
