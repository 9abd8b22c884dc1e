"""A git host on loopback: git's own backend behind TLS. Pushing needs a login."""

import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from web import listening

LOGIN = "b3duZXI6dG9rLTRmMWQ5YzJiN2E4ZQ=="


class Backend(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        env = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "PATH": "/usr/bin:/bin",
        }
        if self.headers["Authorization"] == f"Basic {LOGIN}":
            env["REMOTE_USER"] = "owner"
        out = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True)
        status = out.stdout[8:11] if out.stdout.startswith(b"Status: ") else b"200"
        size = len(out.stdout.partition(b"\r\n\r\n")[2])
        self.wfile.write(b"HTTP/1.0 %s -\r\nContent-Length: %d\r\n%s" % (status, size, out.stdout))

    do_GET = do_POST = answer


@contextmanager
def serving(root, certificate):
    """Serves the bare repositories in root, and yields its host and port."""
    with listening(Backend, certificate) as server:
        server.root = root
        yield server.host
