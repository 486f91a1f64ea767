import gzip
import time

import pytest

import pathstrata as ps
from pathstrata.sources import download as downloads
from pathstrata.sources.download import NotFoundError, cache_folder, download

URL = "https://example.org/data/table.tsv.gz"
BODY = gzip.compress(b"gene\ta\nTP53\t1\n" * 500, mtime=0)


def cut_off(handler):
    handler.send(BODY[:30], Content_Length=len(BODY))


def cached_files():
    return [path for path in cache_folder().rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once(mirror):
    mirror.files[URL] = BODY
    assert download(URL).read_bytes() == BODY
    assert download(URL).name == "table.tsv.gz"
    assert mirror.requests == [URL]


@pytest.mark.parametrize("fault", [503, 429, cut_off, BODY[:30], b"", lambda handler: None])
def test_a_passing_fault_is_retried(mirror, fault):
    mirror.files[URL] = [fault, fault, BODY]
    assert download(URL).read_bytes() == BODY


@pytest.mark.parametrize(
    ("fault", "message", "attempts"),
    [
        (cut_off, "cut off", 4),
        (BODY[:30], "cut off", 4),
        (500, "answered 500", 4),
        (401, "answered 401", 1),
        (404, "There is no", 1),
        (b"\n<!DOCTYPE html><title>Are you a robot?</title>", "web page.*CAPTCHA.*browser", 1),
        (lambda handler: handler.send(b"", 429, Retry_After=3600), "answered 429", 1),
    ],
)
def test_a_lasting_fault_is_named_and_nothing_is_kept(mirror, fault, message, attempts):
    mirror.files[URL] = fault
    with pytest.raises(ps.InputError, match=message):
        download(URL)
    assert len(mirror.requests) == attempts
    assert not cached_files()


def test_a_file_that_fails_its_check_is_not_kept(mirror):
    def check(path):
        raise ps.InputError(f"{path} is of another species.")

    mirror.files[URL] = BODY
    with pytest.raises(ps.InputError, match=r"nothing was kept\. table\.tsv\.gz is of another"):
        download(URL, check=check)
    assert not cached_files()


def test_a_silent_server_times_out(mirror, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT", (1, 0.05))
    mirror.files[URL] = lambda handler: time.sleep(0.5)
    with pytest.raises(ps.InputError, match="did not answer in time"):
        download(URL)


def test_redirects_are_followed_and_a_gzip_file_stays_packed(mirror):
    mirror.files[URL] = lambda handler: handler.send(b"", 302, Location="/example.org/moved")
    mirror.files["https://example.org/moved"] = lambda handler: handler.send(BODY, Content_Encoding="gzip")
    assert download(URL).read_bytes() == BODY


def test_one_404_from_geo_is_not_believed(mirror):
    url = "https://ftp.ncbi.nlm.nih.gov/geo/a.gz"
    mirror.files[url] = [404, BODY]
    assert download(url).read_bytes() == BODY
    with pytest.raises(NotFoundError):
        download(url + ".other")


def test_the_server_is_given_the_pause_it_asks_for(mirror):
    times = []

    def busy(handler):
        times.append(time.monotonic())
        handler.send(b"", 429, Retry_After=1)

    mirror.files[URL] = [busy, BODY]
    download(URL)
    assert time.monotonic() - times[0] >= 1
