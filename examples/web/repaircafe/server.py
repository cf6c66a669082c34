"""Serve the page and its list on $PORT."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from repaircafe import store
from repaircafe.waiting import Refused, join

PAGE = Path(__file__).with_name("page.html")

_one_at_a_time = threading.Lock()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/":
            self._send(200, PAGE.read_bytes(), "text/html; charset=utf-8")
        elif self.path == "/waiting":
            self._send(200, json.dumps(store.load()).encode())
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        form = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            with _one_at_a_time:
                waiting = join(store.load(), form["item"], form["bench"])
                store.save(waiting)
            message = f"Your ticket is number {len(waiting)}."
        except Refused as refusal:
            message = str(refusal)
        self._send(200, json.dumps({"message": message}).encode())

    def _send(self, status: int, body: bytes, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8000"))), Handler).serve_forever()
