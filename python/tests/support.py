"""Sources for the tests to read: one in memory, and one on loopback."""

import hashlib
import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import drift_witness as dw

# Only a test that is failing waits this long.
PATIENCE = 60


def raising(error):
    def callback(*_):
        raise error

    return callback


class Shelf(dw.Source):
    def __init__(self):
        self.items, self.versions, self.contents_given = {}, itertools.count(1), 0

    def put(self, name, content):
        self.items[name] = (content, f"v{next(self.versions)}")
        return self.items[name][1]

    def serves(self, name):
        return name.startswith("shelf:")

    def observe(self, name, known):
        if name not in self.items:
            return dw.ABSENT
        content, version = self.items[name]
        if known is not None:
            return dw.Observation(version=version)
        self.contents_given += 1
        return dw.Observation(content, version)

    def swap(self, name, expected, new):
        if self.items.get(name, (None, None))[1] != expected:
            raise dw.Refused
        if new is not None:
            return self.put(name, new)
        del self.items[name]
        return None


class Web(ThreadingHTTPServer):
    """Enough of HTTP and of S3. It runs in this process, so it answers only if the GIL is free."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.requests, self.status, self.lock = {}, [], None, threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def etag(content):
    return None if content is None else f'"{hashlib.sha256(content).hexdigest()}"'


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            self.server.requests.append(self.headers)
            status = self.server.status or self.apply(self.server.pages, body)
            content = self.server.pages.get(self.path) if status == 200 else None
        self.send_response(status)
        if content is not None:
            self.send_header("ETag", etag(content))
            self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
        elif status == 404:
            content = b"<Error><Code>NoSuchKey</Code></Error>"
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content or b"")

    def apply(self, pages, body):
        now = etag(pages.get(self.path))
        if self.command in ("GET", "HEAD"):
            return 200 if now else 404
        if self.headers.get("If-Match", now) != now or (now and self.headers["If-None-Match"]):
            return 412
        if self.command == "PUT":
            pages[self.path] = body
            return 200
        return 404 if pages.pop(self.path, None) is None else 204

    do_GET = do_HEAD = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass
