"""What the tests of study files share."""

from pathlib import Path

QUICK = {"permutations": 19, "repeats": 1, "random_signatures": 20}


def study(text, name="study.toml"):
    Path(name).write_text(f"format_version = 1\n{text}", encoding="utf-8")
    return name


def contents(folder, pattern="*"):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob(pattern) if path.is_file()
    }


def assert_same_tables(first, second):
    tables, again = contents(first, "*.tsv*"), contents(second, "*.tsv*")
    assert tables
    assert [name for name in {*tables, *again} if tables.get(name) != again.get(name)] == []
