"""The owner's part of `nightdesk login`."""

import http.client
import subprocess
from urllib.parse import urlsplit

from harness import BUILD, PATIENCE


def visit(url, form=None):
    """One request of a browser. Returns the status, and any address that it is sent to."""
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
    try:
        headers = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        connection.request("POST" if form else "GET", f"{parts.path}?{parts.query}", form, headers)
        response = connection.getresponse()
        return response.status, response.headers["Location"]
    finally:
        connection.close()


def sign_in(desk, *args, paste=None, form=None, status=0):
    """With paste, what that makes of the last address is typed in, and no browser goes there."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [BUILD / "nightdesk", "login", *args],
        env=desk.env,
        stdin=pipe if paste else subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        text=True,
    ) as command:
        try:
            url = next((line.strip() for line in command.stdout if line.startswith("http")), None)
            assert url, command.stderr.read()
            _, back = visit(url, form)
            if not paste:
                assert visit(back)[0] == 200
            _, said = command.communicate(paste(back) if paste else None, timeout=PATIENCE)
        finally:
            command.kill()
    assert command.returncode == status, said
    return said
