"""No test reaches the network: every service is mirrored by a server on loopback, which has what a test gives it."""

import gc
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from shortcuts import draw_no_figures
from threadpoolctl import threadpool_limits

from pathstrata.sources import download

gc.set_threshold(50_000)  # pandas makes many short-lived objects, which need no search for cycles


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = f"https:/{self.path}"
        self.server.requests.append(url)
        answer = self.server.files.get(url, 404)
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        if callable(answer):
            answer(self)
        elif isinstance(answer, int):
            self.send_error(answer)
        else:
            self.send(answer.encode() if isinstance(answer, str) else answer)

    def send(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Each core has a worker already, and idle threads of BLAS spin."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def _server(tmp_path_factory):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests = {}, []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATHSTRATA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("PATHSTRATA_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr(download, "PAUSES", (0.0, 0.0, 0.0))
        yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def mirror(_server, tmp_path_factory, monkeypatch):
    """The server, with an empty cache. `files` maps a URL to its content, a status, a function of the handler, or a
    list of those to give in turn. `requests` lists the URLs asked for."""
    monkeypatch.setenv("PATHSTRATA_CACHE", str(tmp_path_factory.mktemp("cache")))
    _server.requests.clear()
    yield _server
    _server.files.clear()


@pytest.fixture(autouse=True)
def _figures_only_where_looked_at(request, monkeypatch):
    if request.path.parent.name in ("data", "dataset", "released", "signatures", "studies", "subtypes"):
        draw_no_figures(monkeypatch)
