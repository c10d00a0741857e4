import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from landloom.sources.pictures import download, eurosat

CONTENT = bytes(range(256)) * 1200


@pytest.fixture
def server(monkeypatch):
    """`replies` says what each request gets; after them, all that it asked for."""
    state = SimpleNamespace(replies=[], starts=[], content=CONTENT)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = state.replies.pop(0) if state.replies else "range"
            state.starts.append(int(self.headers["Range"][6:-1]))
            if isinstance(reply, int):
                return self.send_error(reply)
            body = state.content[0 if reply == "whole" else state.starts[-1] :]
            self.send_response(200 if reply == "whole" else 206 if body else 416)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body[:100_000] if reply == "cut" else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{http.server_port}/EuroSAT_RGB.zip"
        monkeypatch.setitem(eurosat.ARCHIVES, "eurosat", (address, hashlib.md5(CONTENT).hexdigest()))
        monkeypatch.setattr(download, "_PAUSE_S", 0)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        http.shutdown()


def test_a_broken_download_resumes_and_is_not_repeated(server, cli, tmp_path):
    server.replies = ["cut", "cut", 503, 503, 503, 503]
    assert "carries on" in cli("download", "eurosat", "data", status=2).err
    assert [file.name for file in (tmp_path / "data").iterdir()] == ["EuroSAT_RGB.zip.part"]
    assert "Helber" in cli("download", "EuroSAT", "data").out
    cli("download", "eurosat", "data")
    assert server.starts == [0, 100_000, *[200_000] * 5]
    assert (tmp_path / "data" / "EuroSAT_RGB.zip").read_bytes() == CONTENT


@pytest.mark.parametrize(
    "replies, had", [(["cut", "whole"], b""), ([], CONTENT)], ids=["no ranges", "complete"]
)
def test_servers_that_do_not_continue(server, cli, tmp_path, replies, had):
    server.replies = replies
    (tmp_path / "EuroSAT_RGB.zip.part").write_bytes(had)
    cli("download", "eurosat")
    assert (tmp_path / "EuroSAT_RGB.zip").read_bytes() == CONTENT


def test_wrong_bytes_never_appear_and_other_files_are_kept(server, cli, tmp_path):
    server.content = CONTENT[::-1]
    assert "MD5" in cli("download", "eurosat", status=2).err
    assert not list(tmp_path.iterdir())
    (tmp_path / "EuroSAT_RGB.zip").write_text("mine")
    assert "--overwrite" in cli("download", "eurosat", status=2).err
