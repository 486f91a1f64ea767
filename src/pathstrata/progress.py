"""Progress of long steps. The library only announces them; the command line listens and draws."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

type Advance = Callable[[], None]
type Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def step(label: str | None, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a step. Call the value it yields once per finished part, from any thread."""
    listener = _listener.get()
    return nullcontext(lambda: None) if listener is None or label is None else listener(label, total)
