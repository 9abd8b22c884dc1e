"""`nightdesk serve` beside what it does not control."""

import os
import signal
from pathlib import Path

from harness import until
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
