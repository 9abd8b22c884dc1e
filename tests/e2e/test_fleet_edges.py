"""`nightdesk serve` beside what it does not control."""

import fcntl
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, until
from test_fleet import fleet

__all__ = ["fleet"]


def test_a_desk_with_its_own_daemon_and_a_folder_that_is_no_desk_get_no_worker(fleet):
    own = fleet.add("own")
    (fleet.path / "empty").mkdir()
    own.start()
    fleet.start()
    assert fleet.metrics()['desks{state="elsewhere"}'] == 1 and not fleet.workers()
    heading, row = own.cli("serve", "--status", fleet.path).stdout.splitlines()
    assert heading.startswith("DESK") and row.split()[:2] == ["own", "working"]
    own.stop()
    until(lambda: fleet.metrics()['desks{state="asleep"}'] == 1)


def test_a_delivery_that_a_desk_cannot_take_is_to_be_sent_again(fleet):
    ann = fleet.add("ann")
    site = fleet.site(ann, alerts={})
    ann.path.chmod(0o777)
    fleet.start("--workers=0")
    answer = site.hook("ann/alerts", {})
    assert (answer.status, answer.headers["Retry-After"]) == (503, "60")


def test_an_event_is_found_though_the_kernel_dropped_the_word_of_it(fleet, model):
    ann = fleet.add("ann")
    fleet.start()
    fleet.sleeps()
    fleet.process.send_signal(signal.SIGSTOP)
    flood = [fleet.path / ".a", fleet.path / ".b"]
    for path in flood:
        path.touch()
    for n in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(flood[n % 2])
    ann.drop("Hello?")
    fleet.process.send_signal(signal.SIGCONT)
    assert until(ann.texts) == ["ok"]


@pytest.fixture
def skip_ahead(fleet):
    """Lets seconds pass for the supervisor, and returns once it has acted on that."""
    link, draft = fleet.top / "elapsed", fleet.top / "elapsed.new"
    link.symlink_to("0")
    fleet.env |= {"LD_PRELOAD": str(BUILD / "preload/clock.so"), "CLOCK_ELAPSED": f"@{link}"}

    def skip(seconds):
        draft.symlink_to(str(int(os.readlink(link)) + seconds * 10**6))
        draft.rename(link)
        for _ in range(2):
            fleet.metrics()

    return skip


def is_pending(pid, number):
    mask = Path(f"/proc/{pid}/status").read_text().split("ShdPnd:")[1].split()[0]
    return int(mask, 16) >> (number - 1) & 1


def test_a_worker_that_makes_no_room_is_stopped_and_then_killed(fleet, skip_ahead):
    stuck = fleet.add("stuck")
    stuck.drop("Hello?")
    fleet.start("--workers=1", idle="1h")
    until(stuck.texts)
    [worker] = fleet.workers()
    os.kill(worker, signal.SIGSTOP)
    until(lambda: "(stopped)" in Path(f"/proc/{worker}/status").read_text())
    other = fleet.add("other")
    other.drop("Hello?")
    until(lambda: is_pending(worker, signal.SIGUSR1), "the worker to be asked for room")

    skip_ahead(14 * 60)
    assert not is_pending(worker, signal.SIGTERM)
    skip_ahead(60)
    assert is_pending(worker, signal.SIGTERM) and not other.texts()
    skip_ahead(60)
    assert until(other.texts) == ["ok"] and worker not in fleet.workers()


def test_a_delivery_that_hangs_is_ended_and_is_to_be_sent_again(fleet, skip_ahead):
    ann = fleet.add("ann")
    site = fleet.site(ann, alerts={})
    fleet.start("--workers=0")
    assert site.hook("ann/alerts", {}).status == 200
    [rate] = (ann / "spool/cache").glob("rate-*")
    with ThreadPoolExecutor() as pool, rate.open("a") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        answer = pool.submit(site.hook, "ann/alerts", {})
        until(fleet.workers)
        skip_ahead(10)
        assert answer.result().status == 503 and not fleet.workers()
    assert site.hook("ann/alerts", {}).status == 200


SAFE_GLUSTER = {
    "cmdline": "glusterfs --attribute-timeout=0 --entry-timeout=0 /mnt",
    "graphs/active/desks-client-0/options/strict-locks": "On\n",
    "graphs/active/desks-replicate-0/type": "cluster/replicate\n",
}


@pytest.mark.parametrize(
    "path, text, remedy",
    [
        ("cmdline", "glusterfs --entry-timeout=0 /mnt", "; mount it anew"),
        ("graphs/active/desks-client-1/type", "", "set client.strict-locks on"),
        ("graphs/active/desks-replicate-0/options/quorum-type", "none", "quorum-type auto"),
        ("graphs/active/desks-md-cache/type", "", "set performance.stat-prefetch off"),
    ],
)
def test_a_glusterfs_mount_that_can_lose_work_is_refused(desk, path, text, remedy):
    desk.env["LD_PRELOAD"] = str(BUILD / "preload/shared.so")
    for name, content in SAFE_GLUSTER.items():
        desk.write(f"../.meta/{name}", content)
    desk.run()
    desk.write(f"../.meta/{path}", text)
    assert remedy in desk.cli("run", "--once", status=78).stderr
