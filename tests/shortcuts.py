"""Ways to spare work that a test does not look at."""

import copy

from pathstrata.analyses import cohorts, reading, specification
from pathstrata.report import page

_FEWER = {"permutations": 19, "folds": 3, "repeats": 1, "random_signatures": 20, "null_sets": 20, "resamples": 20}
_demos = {}


def draw_no_figures(monkeypatch):
    """Empty files stand for them. Saving figures has tests of its own."""

    def render(_drawing, stem):
        for suffix in ("svg", "png"):
            stem.with_name(f"{stem.name}.{suffix}").touch()
        return page.Image("data:,", 1)

    monkeypatch.setattr(page, "render", render)


def resample_less(monkeypatch):
    """Lower defaults for the numbers of shuffles, repeats and random sets."""
    parse = specification._parameters

    def with_fewer(kind, given, *others):
        return parse(kind, {name: n for name, n in _FEWER.items() if name in kind.model_fields} | given, *others)

    monkeypatch.setattr(specification, "_parameters", with_fewer)


def read_the_demo_once(monkeypatch):
    read = reading.read_source

    def read_source(data, name, **options):
        if not (isinstance(data, str) and data == reading.DEMO):
            return read(data, name, **options)
        if (key := repr([name, sorted(options.items())])) not in _demos:
            _demos[key] = read(data, name, **options)
        return copy.deepcopy(_demos[key])

    for module in (reading, cohorts):
        monkeypatch.setattr(module, "read_source", read_source)
