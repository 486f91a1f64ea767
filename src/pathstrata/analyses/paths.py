"""What the user points at: a path, or a name such as an accession."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

PathLike: TypeAlias = str | Path
Source: TypeAlias = str | Path  # text is a name, such as an accession, and never a path


def locate(given: PathLike, is_name: Callable[[str], object], base: Path = Path()) -> Source:
    """A name, such as an accession, unless a file in `base` is called so; or else a path from `base`."""
    path = base / Path(given).expanduser()
    return str(given) if is_name(str(given)) and not path.exists() else path


def anchored(value: Any) -> Any:
    """With every path made absolute, so that it outlasts a change of working directory."""
    if isinstance(value, dict):
        return {key: anchored(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(anchored, value))
    return value.absolute() if isinstance(value, Path) else value
