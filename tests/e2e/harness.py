"""A desk, driven through the real binary with an environment of our own making."""

import json
import os
import signal
import subprocess
import time
import uuid
from datetime import datetime
from pathlib import Path

import yaml

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / os.environ.get("NIGHTDESK_BUILD", "build")
PATIENCE = 60


def until(condition, what="the condition", patience=PATIENCE):
    """Return what condition() gives, as soon as that is true."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


class Note(dict):
    """A note's front matter, with its text and path."""

    def __init__(self, path):
        self.path = path
        _, front, body = ("\n" + path.read_text()).split("\n---\n", 2)
        self.text = body.strip()
        super().__init__(yaml.safe_load(front))

    def __repr__(self):
        return f"Note({dict(self)}, {self.text!r})"


class Desk:
    def __init__(self, home, model):
        self.home, self.model, self.path = home, model, home / "desk"
        self.log = home / "daemon.log"
        self.daemon = None
        self.config = {}
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(home),
            "TZ": "UTC",
            "LANG": "C.UTF-8",
            "NIGHTDESK_DIR": str(self.path),
            "OLLAMA_HOST": model.url.removesuffix("/v1"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "G_DEBUG": "fatal-criticals",
            "G_SLICE": "always-malloc",
            "ASAN_OPTIONS": f"verify_asan_link_order=0:log_path={home}/sanitizer",
            "UBSAN_OPTIONS": f"print_stacktrace=1:log_path={home}/sanitizer",
        }
        (home / ".gitconfig").write_text("[user]\nname = Owner\nemail = owner@example.com\n")

    def __truediv__(self, path):
        return self.path / path

    def cli(self, *args, stdin=None, status=0):
        """Run a command; unless status is None, it must exit with it."""
        feed = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
        done = subprocess.run(
            [BUILD / "nightdesk", *map(str, args)],
            env=self.env,
            cwd=self.home,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **feed,
        )
        assert status in (None, done.returncode), f"{args}: {done.returncode}: {done.stderr}"
        return done

    def json(self, *args):
        return json.loads(self.cli(*args, "--json").stdout)

    def git(self, *args, cwd=None, check=True):
        done = subprocess.run(
            ["git", *map(str, args)],
            cwd=cwd or self.path,
            env=self.env,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, f"git {args}: {done.stderr}"
        return done.stdout

    def write(self, path, content):
        """Save a file in one step, as a careful editor does."""
        target, draft = self / path, self.home / "draft"
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.rename(target)
        return target

    def configure(self, api=None, **sections):
        """Set sections of the config; api picks how the scripted model is spoken to."""
        self.config.setdefault(
            "model", {"api": "openai", "url": self.model.url, "name": "scripted"}
        )
        self.config["model"] |= {"api": api} if api else {}
        self.config |= sections
        self.write("nightdesk.yaml", yaml.safe_dump(self.config, sort_keys=False))

    def tool(self, name, script, **front):
        """Add a tool whose run is a shell script."""
        self.write(f"tools/{name}/run", f"#!/bin/sh\n{script}\n").chmod(0o755)
        fields = f"---\n{yaml.safe_dump(front)}---\n" if front else ""
        self.write(f"tools/{name}/tool.md", f"{fields}The {name} tool.\n")

    def drop(self, text, name=None, **front):
        """Put a note in the inbox."""
        fields = f"---\n{yaml.safe_dump(front)}---\n" if front else None
        name = name or f"{time.time_ns()}-{uuid.uuid4().hex[:4]}.md"
        self.write(f"spool/inbox/new/{name}", fields + text if fields else text)

    def travel(self, when):
        """From now on, programs start with a clock that now reads this RFC 3339 time."""
        offset = datetime.fromisoformat(when).timestamp() - time.time()
        self.env["LD_PRELOAD"] = str(BUILD / "preload/clock.so")
        self.env["CLOCK_OFFSET"] = str(int(offset * 1e6))

    def never_dream(self):
        """Remove the nightly reviews, which a journey in time would set off."""
        for timer in (self / "timers").glob("dream*.md"):
            timer.unlink()

    def run(self):
        """Do all that is due."""
        return self.cli("run", "--once")

    def start(self):
        """Start the daemon, and wait until it has the desk."""
        with self.log.open("w") as log:
            self.daemon = subprocess.Popen(
                [BUILD / "nightdesk", "run"], env=self.env, stdin=subprocess.DEVNULL, stderr=log
            )
        until(lambda: "watching" in self.log.read_text() or self.daemon.poll() is not None)
        assert "watching" in self.log.read_text(), self.log.read_text()

    def stop(self):
        daemon, self.daemon = self.daemon, None
        daemon.terminate()
        try:
            assert daemon.wait(PATIENCE) == 0, self.log.read_text()
        finally:
            daemon.kill()

    def kill(self):
        daemon, self.daemon = self.daemon, None
        daemon.send_signal(signal.SIGKILL)
        daemon.wait()

    def notes(self, folder):
        return [Note(path) for path in sorted((self / folder).glob("*.md"))]

    def messages(self, kind=None):
        """What the file channel has delivered, oldest first."""
        return [note for note in self.notes("spool/outbox/new") if kind in (None, note["kind"])]

    def texts(self, kind=None):
        return [note.text for note in self.messages(kind)]

    def pending(self):
        return sorted((self / "approvals/pending").glob("*.md"))

    def decide(self, request, folder="approved"):
        request.rename(self / "approvals" / folder / request.name)

    def transcript(self, thread="main"):
        path = self / f"spool/threads/{thread}.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def inputs(self, thread="main"):
        """The records that brought a thread events."""
        return [r for r in self.transcript(thread) if r["type"] == "input" and "events" in r]

    def close(self):
        if self.daemon:
            self.stop()
        for report in self.home.glob("sanitizer.*"):
            raise AssertionError(report.read_text())
