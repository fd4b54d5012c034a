import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from textmorph.data.download import download
from textmorph.errors import TextmorphError

BODY = b"1\teng\tThe kettle is on.\n" * 5000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        behaviour = self.path.split("/")[1]
        self.send_response(404 if behaviour == "missing" else 200)
        self.send_header("Content-Type", "text/html" if behaviour == "page" else "text/plain")
        if behaviour == "chunked":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"ffff\r\nonly the start"
        else:
            self.send_header("Content-Length", str(len(BODY)))
            body = BODY if behaviour == "whole" else BODY[:100]
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_once_then_reused(server, tmp_path):
    paths = {download(f"{server.url}/whole/eng.tsv?v=1", tmp_path / "new") for _ in range(2)}
    assert paths == set(tmp_path.glob("new/*/eng.tsv"))
    assert paths.pop().read_bytes() == BODY
    assert len(server.requests) == 1


def test_two_addresses_with_one_file_name_are_two_files(server, tmp_path):
    first, second = (download(f"{server.url}/whole/v{n}/eng.tsv", tmp_path) for n in (1, 2))
    assert (first != second, len(server.requests)) == (True, 2)


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ("cut", "cut off after 100 bytes"),
        ("chunked", "IncompleteRead"),
        ("missing", "Not Found"),
        ("page", "web page"),
    ],
)
def test_a_failed_transfer_leaves_nothing_and_a_retry_works(server, tmp_path, behaviour, cause):
    with pytest.raises(TextmorphError, match=f"Could not download .*{cause}.*save it as"):
        download(f"{server.url}/{behaviour}/eng.tsv", tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert download(f"{server.url}/whole/eng.tsv", tmp_path).read_bytes() == BODY
