"""A STAC API and its COGs on loopback, which can be told to fail."""

import json
import multiprocessing
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Handler(BaseHTTPRequestHandler):
    """It serves a folder. `faults.json` there maps part of a request to how often, and how, it fails."""

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        folder, parts = self.server.folder, urlsplit(self.path)
        request = f"{self.command} {self.path} {self.headers.get('Range', '')}"
        fault = self.fault(folder / "faults.json", request)
        if fault == "error":
            return self.reply(503, b"busy", request)
        if parts.path == "/search":
            items, page = (
                json.loads((folder / "items.json").read_text())["features"],
                int(parse_qs(parts.query).get("page", [0])[0]),
            )
            links = [{"rel": "next", "href": f"http://{self.headers['Host']}/search?page={page + 1}"}] * (
                2 * page + 2 < len(items)
            )
            found = {"type": "FeatureCollection", "features": items[2 * page : 2 * page + 2], "links": links}
            return self.reply(200, json.dumps(found).encode(), request)
        if parts.path == "/collections/ours":
            return self.reply(200, b'{"type": "Collection", "id": "ours", "links": []}', request)
        if not (file := folder / parts.path[1:]).is_file():
            return self.reply(404, b"", request)
        content = file.read_bytes()
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return self.reply(200, content, request)
        part = content[int(span[1]) : int(span[2]) + 1]
        stated = f"bytes {span[1]}-{int(span[1]) + len(part) - 1}/{len(content)}"
        return self.reply(206, part, request, fault == "cut", **{"Content-Range": stated})

    def fault(self, file, request):
        with self.server.lock:
            faults = json.loads(file.read_text()) if file.exists() else {}
            for pattern, (times, kind) in faults.items():
                if times and re.search(pattern, request):
                    file.write_text(json.dumps(faults | {pattern: (times - 1, kind)}))
                    return kind
        return None

    def reply(self, status, content, request, cut=False, **headers):
        sent = b"" if self.command == "HEAD" else content[: len(content) // 2] if cut else content
        with (self.server.folder / "log.txt").open("a") as log:
            print(len(sent), request, file=log)
        self.send_response(status)
        for name, value in {"Content-Length": len(content), "Accept-Ranges": "bytes", **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(sent)


def _serve(folder, pipe):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.folder, server.lock = folder, multiprocessing.Lock()
    pipe.send(server.server_port)
    server.serve_forever()


@contextmanager
def serving(folder):
    """In a process of its own, since GDAL may hold the interpreter's lock while it waits."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(folder, theirs), daemon=True)
    process.start()
    try:
        yield f"http://127.0.0.1:{ours.recv()}"
    finally:
        process.kill()
