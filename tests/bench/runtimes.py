"""nightdesk and its peers, each behind the same few methods.

burst(runs, in_flight) and run() return when they began and ended, by time.monotonic_ns().
restart() returns the milliseconds from starting the process to its first reply.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from measure import (
    BUILD,
    arrival,
    await_rest,
    family,
    harness,
    new_desk,
    new_folder,
    own_mb,
    pss_mb,
    timed,
    total,
    using,
)

NOTE = "---\ndescription: Opening hours\n---\nThe office is open from nine to five.\n"
SLOW_SYNC = BUILD / "preload/slow_sync.so"


class Nightdesk:
    def __init__(self, desk):
        self.desk, self.folder, self.events = desk, desk.path, 0
        self.inbox = f"{desk.path}/spool/inbox"
        desk.write("memory/notes/office.md", NOTE)
        desk.never_dream()
        desk.run()
        self.branch = desk / ".git/refs/heads/main"
        self.tip, self.committed = self.branch.read_text().strip(), 0

    def processes(self):
        return family(self.desk.daemon.pid)

    def memory(self):
        return pss_mb(self.desk.daemon.pid), own_mb(self.desk.daemon.pid)

    def drop(self):
        self.events += 1
        draft = f"{self.inbox}/tmp/{self.events}.md"
        file = os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600)
        os.write(file, b"---\nthread: t%d\n---\nWhen does the office open?\n" % self.events)
        os.close(file)
        os.rename(draft, f"{self.inbox}/new/{self.events}.md")

    def run(self):
        with arrival(self.desk / "spool/outbox/new") as replied:
            start = time.monotonic_ns()
            self.drop()
            replied()
            return start, time.monotonic_ns()

    def await_commits(self):
        """Until every event so far has its run's commit on the branch."""
        while self.committed < self.events:
            assert self.desk.daemon.poll() is None, self.desk.log.read_text()[-1000:]
            time.sleep(0.02)
            tip = self.branch.read_text().strip()
            if tip != self.tip:
                count = ["rev-list", "--count", "--grep=^Run .*: spoke", f"{self.tip}..{tip}"]
                self.committed += int(self.desk.git(*count))
                self.tip = tip

    def burst(self, runs, in_flight):
        self.await_commits()
        self.desk.configure(workers=in_flight)
        start = time.monotonic_ns()
        for _ in range(runs):
            self.drop()
        self.await_commits()
        return start, time.monotonic_ns()

    def restart(self):
        desk = self.desk
        desk.stop()
        self.drop()
        with arrival(desk / "spool/outbox/new") as replied:
            return timed(lambda: (desk.spawn(), replied()))


@contextlib.contextmanager
def nightdesk(build, model, slow):
    with using(build), new_desk(model) as desk:
        runtime = Nightdesk(desk)
        desk.env |= {"LD_PRELOAD": str(SLOW_SYNC)} if slow else {}
        desk.start()
        runtime.run()
        await_rest(desk.daemon.pid)
        yield runtime


class Peer:
    def __init__(self, command, folder, env, server):
        self.command, self.folder, self.env, self.server = command, folder, env, server
        self.start()

    def start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(self.command, cwd=self.folder, env=self.env, **pipes)
        self.run()

    def stop(self):
        self.process.kill()
        self.process.communicate()

    def backends(self):
        return family(self.server.pid) if self.server else []

    def processes(self):
        return [self.process.pid, *self.backends()]

    def memory(self):
        """PostgreSQL's processes share most of theirs, which is counted once."""

        def server(field):
            return sum(total(f"/proc/{pid}/smaps_rollup", field) for pid in self.backends()) / 1024

        pid = self.process.pid
        return pss_mb(pid) + server("Pss"), own_mb(pid) + server("Pss_Anon")

    def burst(self, runs, in_flight):
        print(runs, in_flight, file=self.process.stdin, flush=True)
        return tuple(map(int, self.process.stdout.readline().split()))

    def run(self):
        return self.burst(1, 1)

    def restart(self):
        self.stop()
        return timed(self.start)


@contextlib.contextmanager
def postgres(programs, folder, env):
    """A private server with its default, durable settings, on a socket in folder."""
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    how = {"cwd": folder, "env": env, "user": user, "stdout": subprocess.DEVNULL}
    initdb = [programs / "initdb", "--no-sync", "--auth=trust", "--username=bench", "data"]
    subprocess.run(initdb, check=True, **how)
    command = [programs / "postgres", "-D", "data", "-k", folder, "-h", ""]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **how) as server:
        try:
            ready = [programs / "pg_isready", "-h", folder, "-U", "bench"]
            harness.until(lambda: subprocess.run(ready, **how).returncode == 0, "PostgreSQL")
            yield server
        finally:
            server.send_signal(signal.SIGQUIT)


@contextlib.contextmanager
def peer(programs, runtime, database, model, slow):
    with contextlib.ExitStack() as stack:
        folder = new_folder()
        (folder / "office.md").write_text(NOTE)
        env = {"HOME": str(folder), "LANG": "C.UTF-8"}
        env |= {"LD_PRELOAD": shutil.copy(SLOW_SYNC, folder)} if slow else {}
        server = None
        if database == "postgres":
            server = stack.enter_context(postgres(programs, folder, env))
            database = f"postgresql://bench@/bench?host={folder}"
        script = Path(__file__).resolve().with_name("peer.py")
        command = [programs / "python3", script, runtime, database, str(model.port)]
        started = Peer(command, folder, env, server)
        stack.callback(started.stop)
        yield started
