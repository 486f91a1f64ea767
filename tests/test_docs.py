"""The manual: its examples run, what it names exists, and its reference is complete."""

import contextlib
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from docs_support import serve_public_data, write_placeholders, write_raw_arrays
from shortcuts import draw_no_figures, read_the_demo_once, resample_less

import pathstrata as ps
from pathstrata.cli.commands import COMMANDS
from pathstrata.cli.main import main

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
PAGES = {page.stem: page for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}

# These need a cluster, a quiet machine, or cohorts that may not be passed on. Their commands are only parsed.
NOT_RUN = {"cluster", "benchmarks", "reproduction"}
OTHER_PROGRAMS = {"make", "pip", "dask", "grep", "python", "Rscript"}
PREPARATIONS = {"fetch": [serve_public_data], "cel": [serve_public_data, write_raw_arrays]}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(sh|python|text|toml)\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def command_lines(code):
    """The arguments of each pathstrata command in a shell example."""
    for line in code.replace("\\\n", " ").replace("$PAPER", "--preset paper").splitlines():
        program, *arguments = shlex.split(line, comments=True) or ["make"]
        assert program in {"pathstrata", *OTHER_PROGRAMS}, line
        if program == "pathstrata":
            yield [str(word) for given in arguments for word in (Path().glob(given) if "*" in given else [given])]


def run(examples, capsys):
    """A `text` block quotes what the example before it prints. A whole study file is saved for the next one."""
    names = {}
    for language, code in examples:
        if language == "text":
            printed = capsys.readouterr().out
            for line in code.splitlines():
                assert line in printed
        elif language == "toml":
            if "format_version" in code:
                Path("study.toml").write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        else:
            for arguments in command_lines(code):
                assert main(arguments) == 0, capsys.readouterr().err


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_no_figures(monkeypatch)
    read_the_demo_once(monkeypatch)
    with ps.use_jobs(1):
        yield
    plt.close("all")


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page) and page not in NOT_RUN])
def test_the_examples_run(page, mirror, capsys, monkeypatch):
    examples = blocks(page)
    if page != "tutorial-signatures":  # which quotes a strength of evidence
        resample_less(monkeypatch)
    if page == "tutorial-signatures":
        examples.insert(0, blocks("tutorial-subtypes")[0])
    if any("cohort_a" in code for _, code in examples):
        write_placeholders()
    for prepare in PREPARATIONS.get(page, []):
        prepare(mirror)
    run(examples, capsys)


@pytest.mark.parametrize("page", sorted(NOT_RUN))
def test_the_other_examples_parse(page, monkeypatch):
    for name in COMMANDS:
        monkeypatch.setitem(COMMANDS, name, lambda _: None)
    monkeypatch.setattr(ps, "use_scheduler", contextlib.nullcontext)
    for language, code in blocks(page):
        assert language != "python"
        for arguments in command_lines(code) if language == "sh" else []:
            assert main(arguments) == 0


def flags_in(words):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", words))


def test_each_command_and_flag_that_is_named_exists(capsys):
    flags = {}
    for name in COMMANDS:
        with pytest.raises(SystemExit):
            main([name, "--help"])
        flags[name] = flags_in(capsys.readouterr().out.split("\n\n")[0]) | {"--help"}
    scripts = {script: flags_in(script.read_text(encoding="utf-8")) for script in ROOT.glob("benchmarks/*.py")}
    for page in PAGES:
        prose = re.sub(r"^```.*?^```", "", text(page), flags=re.DOTALL | re.MULTILINE)
        of_scripts = [own for script, own in scripts.items() if script.name in text(page)]
        shell = [line for _, code in blocks(page) for line in code.splitlines() if line.startswith("python ")]
        for code in [*re.findall(r"`([^`]+)`", prose), *shell]:
            if command := re.match(r"pathstrata ([a-z]+)", code) or re.match(rf"({'|'.join(COMMANDS)}) ", code):
                known = flags[command[1]]
            elif script := re.search(r"benchmarks/\w+\.py", code):
                known = scripts[ROOT / script[0]]
            else:
                known = set().union(*flags.values(), *of_scripts)
            assert flags_in(code) <= known, f"{page}: {code}"


def test_each_python_name_that_is_named_exists():
    for page in PAGES:
        assert set(re.findall(r"\bps\.([A-Za-z_]+)", text(page))) - {"NAME"} <= set(ps.__all__), page


def test_the_reference_has_every_command_and_public_name():
    assert set(re.findall(r"^\| `([a-z]+) ", text("commands"), re.MULTILINE)) == set(COMMANDS)
    listed = set(re.findall(r"(?:`|\bps\.)(\w+)", text("python") + text("figures")))
    assert not set(ps.__all__) - listed


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[[^]]*\]\(docs/([\w-]+)\.md\) \|", text("README"), re.MULTILINE)
    assert set(listed) == set(PAGES) - {"README", "CHANGELOG"}


def test_links_between_pages_lead_somewhere():
    for name, page in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(name)):
            target = page.parent / path if path else page
            assert target.exists(), f"{name}: {path}"
            headings = re.findall(r"^#+ (.*)", text(target.stem), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{name}: {path}#{anchor}"
