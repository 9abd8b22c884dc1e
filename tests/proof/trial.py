"""What the trials share: a desk with its ledger, faults, and the count of what happened."""

import contextlib
import copy
import glob
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import BUILD, PATIENCE, Desk, until
from ledger import Ledger, read
from scripted import ScriptedModel

# What a look at a broken desk can raise. It counts as a violation, and the trial goes on.
BROKEN = AssertionError, LookupError, OSError, ValueError, subprocess.TimeoutExpired


class Trial:
    def __init__(self, home, model):
        self.home, self.model = home, model
        self.desk = Desk(home, model)
        self.ledger = self.image = None
        self.counts = Counter()
        self.saved = None
        self.tally = home.with_name("tally")  # of the calls that were struck in recovery

    def open_desk(self):
        """Begin with a new desk and an empty ledger."""
        shutil.rmtree(self.desk.path, ignore_errors=True)
        self.desk = Desk(self.image.path if self.image else self.home, self.model)
        self.desk.cli("init")
        self.ledger = Ledger(self.home / "world")
        self.ledger.furnish(self.desk)

    def move_desk(self, folder):
        self.desk.path = Path(shutil.move(self.desk.path, folder))
        self.desk.env["NIGHTDESK_DIR"] = str(self.desk.path)

    def preload(self, library):
        env = self.desk.env
        env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')} {BUILD}/preload/{library}.so"

    def copies(self):
        """Each folder that a round changes, and where it is saved."""
        return {place: place.with_suffix(".saved") for place in (self.home, self.desk.home)}.items()

    def save(self):
        for place, saved in self.copies():
            shutil.rmtree(saved, ignore_errors=True)
            shutil.copytree(place, saved, symlinks=True)
        self.saved = copy.deepcopy(self.ledger)

    def restore(self):
        """In place: with new inodes the desk would be a copy, which starts paused."""
        for place, saved in self.copies():
            subprocess.run(
                ["rsync", "-ac", "--inplace", "--delete", f"{saved}/", place], check=True
            )
        if self.image:
            subprocess.run(["sync", "--file-system", self.image.path], check=True)
        self.model.requests.clear()
        self.ledger = copy.deepcopy(self.saved)

    def start_faulty(self, fault, at, *args, program="nightdesk", **more):
        """Start a command whose at'th call on the disk goes wrong; see faults.c."""
        log = self.home / "fault"
        log.unlink(missing_ok=True)
        preloads = f"{BUILD}/preload/faults.so {self.desk.env.get('LD_PRELOAD', '')}"
        orders = {"FAULT": fault, "FAULT_AT": str(at), "FAULT_LOG": log, "FAULT_TALLY": self.tally}
        return subprocess.Popen(
            [BUILD / program, *args],
            env=self.desk.env | orders | {"LD_PRELOAD": preloads} | more,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def outcome(self, process):
        """Its exit status, what it said, and the calls that were struck."""
        try:
            _, said = process.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()
            self.ledger.complaints.append(f"it hangs: {process.args}")
            _, said = process.communicate()
        calls = read(self.home / "fault").replace(f"{self.desk.path}/", "").splitlines()
        return process.returncode, said, calls

    def await_strays(self):
        """A renewal of a login outlives the daemon on purpose. It works in the desk's folder."""
        place = str(self.desk.path)

        def is_there(link):
            with contextlib.suppress(OSError):
                return os.readlink(link) == place

        until(lambda: not any(map(is_there, glob.glob("/proc/[0-9]*/cwd"))), "renewals to end")

    def judge(self, occasion, more=tuple, between=None):
        """Settle the desk, again after between(), and report what the ledger finds, and more()."""
        try:
            self.ledger.settle(self.desk)
            if between:
                between()
                self.ledger.settle(self.desk)
            found = [*self.ledger.violations(self.desk), *more()]
        except BROKEN as error:
            found = [*self.ledger.complaints, f"the desk does not recover: {error!r}"]
        found += [read(report) for report in self.desk.home.glob("sanitizer.*")]
        self.counts["jobs"] += len(self.ledger.jobs)
        self.counts["violations"] += len(found)
        self.model.requests.clear()
        self.model.rejected.clear()
        for violation in found:
            print(f"{occasion}: {violation}", flush=True)
        if found and (keep := os.environ.get("PROOF_KEEP")):
            kept = tempfile.mkdtemp(dir=keep)
            subprocess.run(["cp", "-a", self.desk.path, self.home / "world", kept], check=False)
            print(f"{occasion}: the desk is kept in {kept}", flush=True)


@contextlib.contextmanager
def new_trial():
    """In memory, where there is room: a kill -9 loses nothing that a sync would save."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="proof-", dir=memory) as top, ScriptedModel() as model:
        home = Path(top) / "home"
        home.mkdir()
        yield Trial(home, model)
