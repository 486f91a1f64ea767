"""Every public name says what it takes and gives, with an example that runs."""

import doctest
import inspect

import pytest

import pathstrata as ps


def section(title):
    return f"{title}\n{'-' * len(title)}\n"


@pytest.mark.parametrize("name", ps.__all__)
def test_a_public_name_has_a_whole_docstring_whose_examples_pass(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(ps, name)
    text = inspect.getdoc(public)
    if not inspect.isclass(public):
        parameters = inspect.signature(public).parameters
        assert [each for each in parameters if each not in text.partition(section("Parameters"))[2]] == []
        assert section("Returns") in text or inspect.signature(public).return_annotation is None
    assert ">>> " in text.partition(section("Examples"))[2]

    members = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else []
    own = [inspect.getdoc(method) or "" for _, method in members if method.__module__.startswith("pathstrata")]
    for docstring in [text, *own]:
        example = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0)
        assert doctest.DocTestRunner().run(example).failed == 0
