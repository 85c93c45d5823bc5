"""Serves a player's moves over HTTP on loopback."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .client import Client, Json
from .player import DONE, Player


class ModelServer(ThreadingHTTPServer):
    def __init__(self, client: Client, player: Player) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.errors: list[Exception] = []
        self._client = client
        self._player = player
        self._lock = threading.Lock()

    def answer(self, path: str, body: Json) -> Json | list[Json]:
        turn_id = uuid.uuid4().hex[:12]
        with self._lock:
            try:
                if not self.errors and self._client.is_turn(path, body):
                    move = self._player.move(list(self._client.items(body)))
                    return self._client.reply(path, body, move, turn_id)
            except Exception as error:  # noqa: BLE001
                # A client retries an HTTP error for minutes; end its turn and raise later.
                self.errors.append(error)
            return self._client.reply(path, body, DONE, turn_id)


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer(self.path, body)
        if isinstance(answer, list):
            kind, text = "text/event-stream", "".join(map(_event, answer))
        else:
            kind, text = "application/json", json.dumps(answer)
        data = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        self.send_error(404)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _event(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


@contextmanager
def serve(client: Client, player: Player) -> Iterator[ModelServer]:
    with ModelServer(client, player) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
