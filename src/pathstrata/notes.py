"""What a run says beside its result. Programs go by a note's code and severity, and never by its words."""

from collections.abc import Iterable
from typing import Any, Literal, Self

Severity = Literal["serious", "caveat", "info"]


class Note(str):
    """A sentence or two for the user, which can be used as any other text.

    Attributes
    ----------
    code : str
        What it is about, such as `low_coverage`. It stays the same when the wording changes.
    severity : {"serious", "caveat", "info"}
        `serious` can change the conclusion, `caveat` limits every run of this kind, and `info` says what was done.

    Examples
    --------
    >>> import pathstrata as ps
    >>> note = ps.demo_cohort().notes[0]
    >>> note.code, note.severity
    ('scale', 'info')
    """

    code: str
    severity: Severity

    def __new__(cls, code: str, text: str, severity: Severity = "info") -> Self:
        note = super().__new__(cls, text)
        note.code, note.severity = code, severity
        return note

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.code, self.text, self.severity

    @property
    def text(self) -> str:
        return str(self)

    def about(self, subject: str) -> Note:
        """The same note under the name of what it is about, such as a cohort."""
        return Note(self.code, f"{subject}: {self}", self.severity)


def note_records(notes: Iterable[Note]) -> list[dict[str, str]]:
    """As `summary.json` lists them."""
    return [{"code": note.code, "severity": note.severity, "text": note.text} for note in dict.fromkeys(notes)]


def with_severity(notes: Iterable[Note], *severities: Severity) -> list[Note]:
    """Each of those notes once, in the order of the severities given."""
    distinct = dict.fromkeys(notes)
    return [note for severity in severities for note in distinct if note.severity == severity]


def has_code(notes: Iterable[Note], *codes: str) -> bool:
    return any(note.code in codes for note in notes)
