"""A shell script at a terminal of its own, as a person would run it."""

import contextlib
import os
import subprocess
import threading

from harness import BUILD, PATIENCE


class Terminal:
    def __init__(self, desk, script, **env):
        self.shown = ""
        ours, theirs = os.openpty()
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", "sh", "-ec", script],
            env=desk.env | {"PATH": f"{BUILD}:{desk.env['PATH']}", "TERM": "xterm"} | env,
            cwd=desk.home,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self.reader = threading.Thread(target=self.read, args=[ours], daemon=True)
        self.reader.start()

    def read(self, ours):
        with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while chunk := screen.read(4096):
                self.shown += chunk.decode(errors="replace")

    def finish(self):
        """All that it showed; the script must succeed."""
        status = self.shell.wait(PATIENCE)
        self.reader.join(PATIENCE)
        assert status == 0, self.shown
        return self.shown.replace("\r\n", "\n")
