"""Writing results so that they appear whole or not at all, and never at the cost of the user's own files."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pathstrata.errors import InputError, listing

SUMMARY = "summary.json"


def check_folder(folder: Path, force: bool) -> None:
    """Refuse, before any work, a destination that the result could not be written to."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if _earlier_files(folder) and not force:
        raise InputError(f"{folder} holds an earlier result. Replace it with --force, or choose another folder.")
    if (folder / SUMMARY).exists() and not _earlier_files(folder):
        raise _in_the_way(folder, [SUMMARY])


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
    with _scratch(path.parent, path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def output_folder(folder: Path, summary: Mapping[str, Any], force: bool) -> Iterator[Path]:
    """Yield an empty folder to write to. Once the block has finished, its files and the summary move to `folder`.

    The summary lists the files, which is how a later run tells them from the user's own.
    """
    check_folder(folder, force)
    existed = folder.is_dir()
    with _scratch(folder if existed else folder.parent, folder) as scratch:
        staged = scratch / "new"
        staged.mkdir()
        yield staged
        files = [*_files_in(staged), SUMMARY]
        text = json.dumps({**summary, "files": files}, indent=2, allow_nan=False, ensure_ascii=False)
        (staged / SUMMARY).write_text(text + "\n", encoding="utf-8")
        if not existed:
            staged.rename(folder)
            return
        earlier = _earlier_files(folder)
        if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
            raise _in_the_way(folder, foreign)
        moves = [(folder / name, scratch / "old" / name) for name in earlier]
        _move_all(moves + [(staged / name, folder / name) for name in files])


@contextmanager
def _scratch(parent: Path, destination: Path) -> Iterator[Path]:
    scratch = None
    try:
        parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".pathstrata-", dir=parent))
        yield scratch
    except OSError as error:
        raise InputError(
            f"Cannot write {destination}: {error.strerror or error}. Free some space, or choose another place."
        ) from error
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.rename(source)
        raise


def _earlier_files(folder: Path) -> list[str]:
    """The files of an earlier result that are still in the folder."""
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        listed = set(summary["files"]) if "pathstrata" in summary["versions"] else set()
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [name for name in _files_in(folder) if name in listed]


def _files_in(folder: Path) -> list[str]:
    found = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path.relative_to(folder).as_posix() for path in found if path.is_file())


def _in_the_way(folder: Path, names: list[str]) -> InputError:
    return InputError(
        f"{folder} holds {listing(names)}, which pathstrata did not write. Move that, or choose another folder."
    )
