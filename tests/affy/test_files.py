import gzip
import tarfile

import numpy as np
import pytest
from affy import synthetic
from affy.synthetic import binary_cel, console_cel, scan, text_cel, write
from pandas.testing import assert_frame_equal

from pathstrata import progress
from pathstrata.analyses.cel import read_cel
from pathstrata.cli.main import main
from pathstrata.errors import InputError
from pathstrata.sources.affymetrix import fetch_chip
from pathstrata.sources.download import cache_folder

FORMS = [text_cel, binary_cel, console_cel]
RELEASE = "https://bioconductor.org/packages/3.18"


@pytest.fixture(scope="module")
def expected(arrays, chip):
    return read_cel(arrays, **chip).expression


def packed_members():
    scans = synthetic.two_groups().values()
    return {f"GSM{n}_tumour {n}.cel.gz": gzip.compress(binary_cel(cells), 1) for n, cells in enumerate(scans)}


def test_every_form_of_cel_file_gives_the_same_values(tmp_path, chip, expected):
    def spaced(cells):
        return text_cel(cells).replace(b"\t", b"  ").replace(b"\r", b"")

    def packed_in_parts(cells):
        return gzip.compress(text_cel(cells)[:5000]) + gzip.compress(text_cel(cells)[5000:])

    forms = [*FORMS, spaced, packed_in_parts, console_cel]
    endings = [".CEL", ".cel.gz", ".Cel", ".CEL", ".CEL", ".CEL.gz"]
    for (name, cells), form, ending in zip(synthetic.two_groups().items(), forms, endings, strict=True):
        write(tmp_path / f"{name}{ending}", form(cells))
    write(tmp_path / "._a0.CEL", b"left by macOS")
    write(tmp_path / "notes.txt", b"not an array")
    assert_frame_equal(read_cel(tmp_path, **chip).expression, expected, check_exact=True)


@pytest.mark.parametrize(
    ("role", "name", "content"),
    [
        ("cdf", "Toy.cdf.gz", lambda: synthetic.text_cdf().replace(b"\n", b"\r\n") + b"  \r\n"),
        ("cdf", "unnamed.cdf", synthetic.binary_cdf),
        ("cdf", "toycdf_1.0.tar.gz", lambda: synthetic.r_package("toycdf")),
        ("probes", "toyprobe_1.0.tar.gz", lambda: synthetic.r_package("toyprobe")),
        ("probes", "shuffled.csv.gz", lambda: synthetic.probe_table().iloc[::-1, ::-1].to_csv().encode()),
    ],
)
def test_every_form_of_chip_file_gives_the_same_values(tmp_path, arrays, chip, expected, role, name, content):
    given = chip | {role: write(tmp_path / name, content())}
    for _ in ("parsed", "cached"):
        assert_frame_equal(read_cel(arrays, **given).expression, expected, check_exact=True)


def test_geo_archive_is_read_in_place_and_named_by_accession(tmp_path, chip, expected):
    members = {f"../{name}": data for name, data in packed_members().items()} | {"GSM0.CHP.gz": b"other"}
    archive = write(tmp_path / "in" / "GSE1_RAW.tar", synthetic.tar(members))
    result = read_cel(archive, **chip, work_folder=tmp_path / "in")
    assert list(result.expression.columns) == [f"GSM{n}" for n in range(6)]
    assert np.array_equal(result.expression, expected)
    assert [path for path in tmp_path.rglob("*") if path != archive.parent] == [archive]
    write(archive.with_name("GSM0_tumour 0.CEL"), binary_cel(scan(0)))
    assert_frame_equal(read_cel(archive.parent, **chip).expression, result.expression)


def test_archive_cut_anywhere_is_refused(tmp_path, chip):
    archive = write(tmp_path / "GSE1_RAW.tar", whole := synthetic.tar(packed_members()))
    with tarfile.open(archive) as opened:
        fourth = opened.getmembers()[3].offset
    for size in (0, fourth, fourth + 100, fourth + 1000):
        write(archive, whole[:size])
        with pytest.raises(InputError, match=r"GSE1_RAW\.tar .*Download it again"):
            read_cel(archive, **chip)


def with_cell(value, count=1):
    cells = scan(9)
    cells[-count:] = value
    return cells


DAMAGED = {
    **{f"half a {form.__name__}": form(scan(9))[:15000] for form in FORMS},
    **{f"start of a {form.__name__}": form(scan(9))[:40] for form in FORMS},
    "cut gzip": gzip.compress(binary_cel(scan(9)), mtime=0)[:-4],
    "wrong checksum": gzip.compress(binary_cel(scan(9)), mtime=0)[:-8] + bytes(8),
    "empty": b"",
    "web page": b"<html>Not found</html>",
    "not a number": binary_cel(with_cell(np.nan)),
    "negative": console_cel(with_cell(-1)),
    "too bright": text_cel(with_cell(1e6)),
    "unwritten end": binary_cel(with_cell(0, 500)),
    "cell listed twice": text_cel(scan(9)).replace(b"\n  1\t  0\t", b"\n  0\t  0\t"),
    "blank scan": binary_cel(np.full(synthetic.SIDE**2, 40.0)),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_damaged_file_is_named_before_any_array_is_corrected(tmp_path, arrays, chip, damage):
    steps = []

    def listen(label, _):
        steps.append(label)
        return progress.step(None)

    with progress.listening(listen), pytest.raises(InputError, match=r"last\.CEL"):
        read_cel([arrays, write(tmp_path / "last.CEL", DAMAGED[damage])], **chip, work_folder=tmp_path)
    assert steps
    assert all(step.startswith("Reading") for step in steps)
    assert [path.name for path in tmp_path.iterdir()] == ["last.CEL"]


def test_mixed_chip_types_are_refused_unless_one_is_chosen(tmp_path, arrays, chip, expected):
    files = [arrays, write(tmp_path / "other.CEL", console_cel(scan(9), "Toy_B"))]
    with pytest.raises(InputError, match=r"several chip types.*Toy_B .*other\.CEL.*--chip"):
        read_cel(files, **chip)
    assert_frame_equal(read_cel(files, **chip, chip="toy").expression, expected)
    with pytest.raises(InputError, match="No file is of the chip type Tox"):
        read_cel(files, **chip, chip="Tox")


def test_two_files_for_one_sample_are_refused_but_one_file_may_be_named_twice(tmp_path, arrays, chip, expected):
    with pytest.raises(InputError, match="both the sample a0"):
        read_cel([arrays, write(tmp_path / "a0.CEL.gz", binary_cel(scan(9)))], **chip)
    assert_frame_equal(read_cel([arrays, arrays / "a0.CEL"], **chip).expression, expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.cdf", lambda: synthetic.text_cdf("HG_U95Av2"), "it is for HG_U95Av2"),
        ("HG_U95Av2.cdf", synthetic.binary_cdf, "it is for HG_U95Av2"),
        ("a.cdf", lambda: synthetic.binary_cdf(np.random.default_rng(0).permutation(synthetic.PM)), "no more alike"),
        ("a.cdf", lambda: synthetic.text_cdf().replace(b"Rows=52", b"Rows=60"), "52 x 60 cells"),
        ("a.cdf", lambda: synthetic.text_cdf().partition(b"[Unit90]")[0], "89 of its 100 units"),
        ("a.cdf", lambda: synthetic.text_cdf().rpartition(b"Cell")[0], "2,449 of its 2,450 cells"),
        ("a.cdf", lambda: synthetic.binary_cdf()[:-1], "ends too soon"),
        ("a.cdf", lambda: synthetic.binary_cdf(version=2), "version 2"),
        ("a.tar.gz", lambda: synthetic.r_package("toyprobe"), "does not hold one layout"),
        ("a.tar.gz", lambda: synthetic.r_package("toycdf")[:2000], "cannot be read"),
        ("a.rda", lambda: (synthetic.REFERENCE / "toycdf.rda").read_bytes()[:2000], "is damaged"),
        ("a.rda", lambda: b"text", "is damaged"),
    ],
)
def test_wrong_layout_is_refused(tmp_path, name, content, message):
    array = write(tmp_path / "a.CEL", binary_cel(scan(0), "HG_U95A"))
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_cel(array, cdf=write(tmp_path / name, content()), method="rma")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(**{"Probe X": table["Probe X"][::-1].to_numpy()}), "for another chip"),
        (lambda table: table.assign(**{"Probe X": np.inf}), "98_at, inf"),
        (lambda table: table[:600], "cut short"),
        (lambda table: table.drop(columns="Probe Y"), "no column for the y"),
        (lambda table: table.assign(**{"Probe Sequence": table["Probe Sequence"] + "A"}), "98_at.*25 bases"),
    ],
)
def test_wrong_probe_table_is_refused(tmp_path, arrays, chip, change, message):
    change(synthetic.probe_table()).to_csv(tmp_path / "wrong.csv", index=False)
    with pytest.raises(InputError, match=f"wrong.csv.*{message}"):
        read_cel(arrays, **chip | {"probes": tmp_path / "wrong.csv"})


def serve_chip(mirror):
    for kind in ("cdf", "probe"):
        url = f"{RELEASE}/data/annotation/src/contrib/hgu133plus2{kind}_2.18.0.tar.gz"
        mirror.files[url] = synthetic.r_package(f"toy{kind}")


def test_only_fetch_downloads_and_cel_then_needs_no_chip_files(tmp_path, mirror, chip, expected, capsys):
    serve_chip(mirror)
    arrays = synthetic.write_arrays(tmp_path / "arrays", synthetic.two_groups(), chip="HG-U133_Plus_2")
    for given in ([], ["cdf"]):
        options = [f"--{name}={chip[name]}" for name in given]
        assert main(["cel", str(arrays), *options, "--out", str(tmp_path / "out")]) == 2
        assert "`pathstrata fetch HG-U133_Plus_2`" in capsys.readouterr().err
    assert not mirror.requests

    assert main(["fetch", "hgu133plus2", "--out", str(tmp_path / "copies")]) == 0
    cdf, probes = sorted((tmp_path / "copies").glob("*.tar.gz"))
    assert_frame_equal(read_cel(arrays, cdf=cdf, probes=probes).expression, expected)
    mirror.requests.clear()
    assert_frame_equal(read_cel(arrays).expression, expected)
    for entry in (entries := list(cache_folder().rglob("*.npz"))):
        entry.write_bytes(entry.read_bytes()[:500])
    assert entries
    assert_frame_equal(read_cel(arrays).expression, expected)
    assert not mirror.requests


def test_wrong_download_is_not_kept(mirror):
    serve_chip(mirror)
    mirror.files[next(url for url in mirror.files if "cdf" in url)] = synthetic.r_package("toyprobe")
    with pytest.raises(InputError, match="did not send the expected file"):
        fetch_chip("HG-U133_Plus_2")
    assert not list(cache_folder().rglob("*.tar.gz"))


def test_cache_that_cannot_be_written_is_done_without(tmp_path, arrays, chip, expected, monkeypatch):
    monkeypatch.setenv("PATHSTRATA_CACHE", str(write(tmp_path / "a file", b"")))
    assert_frame_equal(read_cel(arrays, **chip).expression, expected)
