"""What the benchmarks share: a throwaway desk, clocks, meters and tables."""

import atexit
import contextlib
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness  # noqa: E402
from scripted import ScriptedModel  # noqa: E402

harness.PATIENCE = 600
BUILD = harness.BUILD
NIGHTDESK = BUILD / "nightdesk"
NO_LIMITS = {"day_runs": 10**9, "day_tokens": 10**15, "thread_tokens": 10**15}


# Nothing is deleted until the end, and each folder lies apart: ext4 without a journal makes
# files slowly near those that were deleted in the last minutes.
SCRATCH = tempfile.TemporaryDirectory(prefix="nightdesk-bench-")
atexit.register(SCRATCH.cleanup)
os.chmod(SCRATCH.name, 0o711)
subprocess.run(["chattr", "+T", SCRATCH.name], stderr=subprocess.DEVNULL)


def new_folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


class Desk(harness.Desk):
    program = NIGHTDESK

    def spawn(self):
        """Start the daemon, and do not wait."""
        with self.log.open("w") as log:
            self.daemon = subprocess.Popen([self.program, "run"], env=self.env, stderr=log)


@contextlib.contextmanager
def using(build):
    """Has desks run the programs in another build's folder."""
    harness.BUILD, Desk.program = build, build / "nightdesk"
    try:
        yield
    finally:
        harness.BUILD, Desk.program = BUILD, NIGHTDESK


@contextlib.contextmanager
def new_desk(model=None):
    with contextlib.ExitStack() as stack:
        desk = Desk(new_folder(), model or stack.enter_context(ScriptedModel()))
        del desk.env["G_SLICE"]
        stack.callback(desk.close)
        desk.cli("init")
        desk.configure(limits=NO_LIMITS)
        yield desk


class InstantModel(contextlib.AbstractContextManager):
    """The server of model.c."""

    def __init__(self):
        self.process = subprocess.Popen([BUILD / "bench/model"], stdout=subprocess.PIPE)
        self.port = int(self.process.stdout.readline())
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self.direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def last_asked(self):
        """When the latest conversation began, by time.monotonic_ns()."""
        return int(self.direct.open(self.url).read())


@contextlib.contextmanager
def arrival(folder):
    """Gives a function that returns as soon as a file has been moved into folder."""
    libc, in_moved_to = ctypes.CDLL(None), 0x80
    with open(libc.inotify_init1(os.O_CLOEXEC), "rb", buffering=0) as events:
        libc.inotify_add_watch(events.fileno(), bytes(folder), in_moved_to)
        yield lambda: events.read(4096)


def timed(action):
    """In milliseconds."""
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def p99(samples):
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]


def family(pid):
    """A process and its descendants."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def total(path, *fields):
    """The sum of the named numbers in a file of /proc."""
    lines = (line.split() for line in Path(path).read_text().splitlines())
    return sum(int(words[1]) for words in lines if words[0].rstrip(":") in fields)


def cpu_ms(pid):
    """Of a process, and of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) * 1000 / os.sysconf("SC_CLK_TCK")


def pss_mb(pid):
    """Each page counts in proportion to the processes that share it."""
    return total(f"/proc/{pid}/smaps_rollup", "Pss") / 1024


def own_mb(pid):
    """Without the pages of shared libraries and other files."""
    return total(f"/proc/{pid}/status", "RssAnon") / 1024


def wakeups(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/status")
    return sum(total(status, "voluntary_ctxt_switches") for status in threads)


def await_rest(pid, seconds=2.5):
    """Until the daemon has slept for longer than any of its timers."""
    before = None
    while before != (before := (cpu_ms(pid), total(f"/proc/{pid}/io", "syscr", "syscw"))):
        time.sleep(seconds)


def disk_use(folder):
    """Kilobytes and inodes."""
    du = [["du", "-sk", folder], ["du", "-s", "--inodes", folder]]
    return [int(subprocess.run(command, capture_output=True).stdout.split()[0]) for command in du]


def describe_machine():
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].split("\n")[0].strip("\t :")
    mount = ["findmnt", "--noheadings", "--output", "FSTYPE", "--target", SCRATCH.name]
    system = subprocess.run(mount, capture_output=True, text=True).stdout.strip()
    with open(new_folder() / "log", "ab", buffering=0) as log:
        syncs = [timed(lambda: (log.write(bytes(1000)), os.fdatasync(log))) for _ in range(200)]
    return (
        f"{os.cpu_count()} cores ({cpu}), Linux {os.uname().release}, {system};"
        f" an append and its `fdatasync` take {statistics.median(syncs):.2f} ms."
    )


def figure(value):
    """With the digits that a measurement deserves."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, tuple):
        return " / ".join(map(figure, value))
    return f"{value:,.{0 if value >= 20 or value == int(value) else 1 if value >= 2 else 2}f}"


def print_table(title, columns, rows):
    """As Markdown. rows maps each name to its values."""
    print(f"\n| {' | '.join([title, *columns])} |\n|---|{'--:|' * len(columns)}")
    for name, values in rows.items():
        print(f"| {' | '.join([name, *map(figure, values)])} |", flush=True)


def progress(text):
    print(f"... {text}", file=sys.stderr, flush=True)
