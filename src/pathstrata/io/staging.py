"""A scratch folder from which finished files take their place, all or none, even if the process is killed."""

import json
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pathstrata.errors import InputError

_JOURNAL = "moving.json"  # there for as long as the destination may be part old and part new


@contextmanager
def scratch_in(parent: Path, destination: Path) -> Iterator[Path]:
    """Yield a folder for the work on `destination`. It is removed afterwards or, after a kill, by the next run."""
    from filelock import FileLock

    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent, destination)
    scratch = Path(tempfile.mkdtemp(prefix=_prefix(parent, destination), dir=parent))
    lock = FileLock(scratch / "lock")
    try:
        with suppress(NotImplementedError):  # some cluster file systems have no locks
            lock.acquire()
        yield scratch
    finally:
        _undo(scratch)
        lock.release()
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def writing(destination: Path) -> Iterator[None]:
    """Turn whatever stops a result from being written into a message that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {destination}: {error.strerror or error}. Free some space, or choose another place."
        ) from error


def exchange(scratch: Path, old: Sequence[str], new: Sequence[str]) -> None:
    """In the folder that holds `scratch`, replace the `old` files by the `new` ones of `scratch/new`, in that order."""
    folder, draft = scratch.parent, scratch / f"{_JOURNAL}.part"
    draft.write_text(json.dumps(list(new)), encoding="utf-8")
    draft.rename(scratch / _JOURNAL)
    for name in old:
        _move(folder / name, scratch / "old" / name)
    for name in new:
        _move(scratch / "new" / name, folder / name)
    (scratch / _JOURNAL).unlink()
    _prune(folder, old)


def recover(folder: Path) -> None:
    """Put back what a killed run had begun to replace in this folder, and remove what it had written aside."""
    _clear_abandoned(folder, folder)
    _clear_abandoned(folder.parent, folder)


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def lies_in(folder: Path, name: str) -> bool:
    """Whether a name from a list of files is that of a file inside the folder."""
    path = folder / name
    return path.is_file() and path.parent.resolve().is_relative_to(folder.resolve())


def _clear_abandoned(parent: Path, destination: Path) -> None:
    for scratch in parent.glob(f"{_prefix(parent, destination)}*"):
        from filelock import FileLock

        with suppress(OSError, NotImplementedError):  # a lock that is held raises a TimeoutError
            with FileLock(scratch / "lock", timeout=0):
                _undo(scratch)
            shutil.rmtree(scratch)


def _prefix(parent: Path, destination: Path) -> str:
    """Each destination has its own, since the lock of a run on another machine of a cluster may not be seen."""
    return f".pathstrata-{zlib.crc32(bytes(destination.relative_to(parent))):08x}-"


def _undo(scratch: Path) -> None:
    """Reverse an `exchange` that did not finish. This may itself be cut short and begun again."""
    folder, journal = scratch.parent, scratch / _JOURNAL
    if not journal.exists():
        return
    new = json.loads(journal.read_text(encoding="utf-8"))
    for name in reversed(new):
        if lies_in(folder, name) and not (scratch / "new" / name).exists():
            _move(folder / name, scratch / "new" / name)
    for name in files_in(scratch / "old"):
        _move(scratch / "old" / name, folder / name)
    journal.unlink()
    _prune(folder, new)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _prune(folder: Path, names: Collection[str]) -> None:
    """Remove the subfolders that these files have left empty."""
    for subfolder in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / subfolder).rmdir()
