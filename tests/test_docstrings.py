"""Every public name says what it takes and gives, with an example that runs."""

import doctest
import inspect

import pytest
from shortcuts import draw_no_figures, read_the_demo_once, resample_less

import pathstrata as ps

PUBLIC = {name: getattr(ps, name) for name in ps.__all__}
# By the class that defines each, so that an inherited one runs once.
METHODS = {
    method.__qualname__: method
    for public in filter(inspect.isclass, PUBLIC.values())
    for _, method in inspect.getmembers(public, inspect.isfunction)
    if method.__module__.startswith("pathstrata") and ">>> " in (method.__doc__ or "")
}


def section(text, title):
    return text.partition(f"{title}\n{'-' * len(title)}\n")[2]


@pytest.mark.parametrize("name", [*PUBLIC, *METHODS])
@pytest.mark.slow
def test_a_docstring_is_whole_and_its_examples_pass(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for shortcut in (draw_no_figures, read_the_demo_once, resample_less):
        shortcut(monkeypatch)
    public = (PUBLIC | METHODS)[name]
    text = inspect.getdoc(public)
    if not inspect.isclass(public):
        signature = inspect.signature(public)
        assert [each for each in signature.parameters if each not in f"self {section(text, 'Parameters')}"] == []
        assert section(text, "Returns") or signature.return_annotation is None
    assert ">>> " in section(text, "Examples")
    assert doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, None, 0)).failed == 0
