"""The sender of a webhook, who posts a delivery again and again until it is acknowledged."""

import contextlib
import json
import socket
from http.client import HTTPException

from ledger import TOKEN

from web import Site, mac


class Caller:
    def __init__(self, desk):
        self.site, self.body = Site(desk, shop={"scheme": "github", "secret": "HOOK"}), None
        # Between two daemons, no other program may be given the port and our posts.
        self.placeholder = socket.socket()
        self.placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.placeholder.bind(("127.0.0.1", self.site.port))

    def call(self, ledger):
        """Post the delivery in hand, or else a new one. Returns whether it was acknowledged."""
        self.body = self.body or json.dumps({"job": f"JOB tell {ledger.token()}"})
        token = TOKEN.search(self.body)[0]
        headers = {"X-Hub-Signature-256": f"sha256={mac(self.body)}", "X-GitHub-Delivery": token}
        with contextlib.suppress(OSError, HTTPException):
            if self.site.hook("shop", self.body, headers).status == 200:
                ledger.jobs[token], self.body = "tell", None
        return self.body is None
