"""`nightdesk serve`: many desks, and a process only for those that have work."""

import contextlib
import copy
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE, Desk, until
from receivers import Telegram
from scripted import Call, Fail

from web import Site, free_port

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change identity")


class Fleet:
    """A folder of desks. It and the programs lie where other users can reach them."""

    def __init__(self, top, model):
        self.top, self.model, self.path = top, model, top / "desks"
        self.log, self.port = top / "serve.log", free_port()
        self.programs, self.process, self.nodes = BUILD, None, []
        self.path.mkdir()
        self.env = Desk(top, model).env | {"FLEET_SECRET": "not for tenants"}

    def make(self, name, **config):
        """A desk that has not moved in yet."""
        (self.top / name).mkdir()
        desk = Desk(self.top / name, self.model)
        desk.cli("init")
        desk.never_dream()
        desk.configure(**config)
        return desk

    def move_in(self, desk):
        desk.path = desk.path.rename(self.path / desk.home.name)
        desk.env["NIGHTDESK_DIR"] = str(desk.path)
        return desk

    def add(self, name, **config):
        return self.move_in(self.make(name, **config))

    def site(self, desk, **routes):
        site = Site(desk, **routes)
        site.port = self.port
        return site

    def node(self, name, deaf=False):
        """Another supervisor of this folder, which it takes for a shared mount."""
        node = copy.copy(self)
        node.log, node.port, node.process = self.top / f"{name}.log", free_port(), None
        node.env = self.env | {"LD_PRELOAD": str(BUILD / "preload/shared.so")}
        node.env |= {"SHARED_DEAF": "1"} if deaf else {}
        self.nodes.append(node)
        return node

    def start(self, *options, idle="100ms"):
        passed = {
            "G_DEBUG",
            "G_SLICE",
            "ASAN_OPTIONS",
            "UBSAN_OPTIONS",
            "LD_PRELOAD",
            "SHARED_DEAF",
        }
        command = ["serve", self.path, f"--idle={idle}", f"--listen={self.port}", *options]
        command += [f"--env={name}" for name in passed & set(self.env)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [self.programs / "nightdesk", *command], env=self.env, stderr=log
            )
        until(lambda: "serving" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def stop(self):
        process, self.process = self.process, None
        process.terminate()
        assert process.wait(PATIENCE) == 0, self.log.read_text()

    def workers(self):
        pid = self.process.pid
        return [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def metrics(self):
        site = Site.__new__(Site)
        site.port = self.port
        return site.metrics()

    def status(self):
        command = [BUILD / "nightdesk", "serve", "--json", self.path]
        return {d["name"]: d for d in json.loads(subprocess.check_output(command, env=self.env))}

    def sleeps(self, count=1):
        until(lambda: self.metrics()['desks{state="asleep"}'] == count, "the desks to sleep")


@pytest.fixture
def fleet(model):
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        fleet = Fleet(Path(top), model)
        yield fleet
        for node in [fleet, *fleet.nodes]:
            if node.process:
                node.stop()
        assert [report.read_text() for report in fleet.top.rglob("sanitizer.*")] == []


def held_back(model):
    """The model's next reply waits for the event that this returns."""
    go = threading.Event()
    model.say(lambda request: go.wait(PATIENCE) and "at last")
    return go


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(timespec="seconds")


def test_a_sleeping_desk_has_no_process_and_an_event_wakes_it(fleet, model):
    ann, _ = fleet.add("ann"), fleet.add("bob")
    fleet.start()
    fleet.sleeps(2)
    assert fleet.workers() == []
    assert ann.cli("status", "--check").stdout == "OK\n"

    model.say("Good morning.")
    assert ann.cli("send", "--wait", "Hello").stdout == "Good morning.\n"
    fleet.sleeps(2)
    assert fleet.metrics()["worker_starts_total"] == 3
    assert fleet.metrics()['runs_total{tainted="false"}'] == 1
    assert ann.git("status", "--porcelain") == ""


def test_an_edit_a_decision_and_an_order_each_wake_it(fleet, model):
    desk = fleet.add("ann")
    desk.tool("publish", "echo published")
    model.say(Call("publish"), "It is out.")
    desk.drop("Publish.")
    fleet.start()
    (request,) = until(desk.pending)
    fleet.sleeps()
    assert fleet.status()["ann"]["requests"] == 1
    assert fleet.status()["ann"]["due"] <= in_seconds(24 * 3600)

    desk.decide(request)
    until(lambda: desk.texts("reply") == ["It is out."])
    fleet.sleeps()
    desk.write("memory/notes/tea.md", "Ann likes tea.\n")
    until(lambda: desk.git("log", "--", "memory/notes/tea.md"))
    fleet.sleeps()
    desk.cli("pause")
    until(lambda: desk.json("status")["paused"])


def test_a_timer_and_a_retry_wake_it_also_after_a_restart(fleet, model):
    timed, patient = fleet.add("timed"), fleet.add("patient")
    fleet.start()
    fleet.sleeps(2)
    model.say(Fail(429, retry_after=8), "Rang.", "Tried again.")
    patient.drop("Hello")
    until(lambda: model.requests)
    timed.write("timers/soon.md", f"---\nat: {in_seconds(3)}\nkind: message\n---\nRing.\n")
    until(lambda: all(desk["due"] for desk in fleet.status().values()))
    fleet.process.kill()
    fleet.process.wait()
    fleet.start()
    until(lambda: timed.texts("reply") and patient.texts("reply"))


def test_a_restart_wakes_only_the_desks_that_changed_meanwhile(fleet):
    _, mailed, edited = (fleet.add(name) for name in ("quiet", "mailed", "edited"))
    fleet.start()
    fleet.sleeps(3)
    fleet.stop()
    assert "not running" in mailed.cli("status", "--check", status=69).stdout
    mailed.drop("Hello")
    with (edited / "nightdesk.yaml").open("a") as config:
        config.write("workers: 2\n")
    states = {name: desk["state"] for name, desk in fleet.status().items()}
    assert states == {"quiet": "asleep", "mailed": "waiting", "edited": "waiting"}

    fleet.start()
    fleet.sleeps(3)
    assert mailed.texts() == ["ok"]
    assert fleet.metrics()["worker_starts_total"] == 2


def test_an_event_that_comes_as_the_worker_leaves_is_not_lost(fleet):
    desk = fleet.add("ann")
    fleet.start(idle="1s")
    (worker,) = until(fleet.workers)
    fleet.process.send_signal(signal.SIGSTOP)
    until(lambda: "State:\tZ" in Path(f"/proc/{worker}/status").read_text())
    desk.drop("Wait for me.")
    fleet.process.send_signal(signal.SIGCONT)
    until(desk.texts)


def test_a_killed_worker_is_replaced(fleet, model):
    desk = fleet.add("ann")
    go = held_back(model)
    desk.drop("Hello")
    fleet.start()
    until(lambda: model.requests)
    os.kill(*fleet.workers(), signal.SIGKILL)
    until(lambda: desk.texts("reply") == ["ok"])
    go.set()
    assert fleet.metrics()["worker_failures_total"] == 1


def test_a_daemon_started_by_hand_keeps_the_desk_until_it_ends(fleet):
    desk = fleet.add("ann")
    fleet.start()
    fleet.sleeps()
    fleet.process.send_signal(signal.SIGSTOP)
    desk.start()
    fleet.process.send_signal(signal.SIGCONT)
    until(lambda: fleet.metrics()['desks{state="elsewhere"}'])
    desk.stop()
    fleet.sleeps()
    assert fleet.metrics()["worker_failures_total"] == 0


def test_a_flooded_desk_makes_room_and_goes_on_later(fleet, model):
    flooded, other = fleet.add("flooded", workers=1), fleet.add("other")
    model.otherwise = lambda request: threading.Event().wait(0.1) or "ok"
    fleet.start("--workers=1", idle="1h")
    for n in range(100):
        flooded.drop("Work.", thread=f"t{n}")
    until(flooded.texts)
    other.drop("Hello")
    until(lambda: len(fleet.workers()) > 1 or other.texts())
    assert other.texts() == ["ok"]
    assert len(flooded.texts()) < 100
    model.otherwise = lambda request: "ok"
    until(lambda: len(flooded.texts()) == 100)
    assert len(model.requests) == 101
    assert "other: run thread=main" in fleet.log.read_text()


def test_a_desk_whose_tidying_outlasts_its_turn_gets_to_sleep(fleet):
    """Here that is a push to its mirror. If it made room instead, it would be due for ever."""
    mirror = fleet.top / "mirror"
    subprocess.run(["git", "init", "-q", "--bare", mirror], env=fleet.env, check=True)
    (mirror / "hooks/pre-receive").write_text("#!/bin/sh\nsleep 6\n")
    (mirror / "hooks/pre-receive").chmod(0o755)
    slow = fleet.add("slow", mirror=str(mirror))
    fleet.start("--workers=1", idle="1h")
    until(fleet.workers)
    fleet.add("other")
    until(lambda: (slow / "spool/asleep").exists())
    assert fleet.status()["slow"]["state"] == "asleep"
    assert slow.git("rev-parse", "main", cwd=mirror) == slow.git("rev-parse", "main")


def test_desks_come_go_and_fail_one_by_one(fleet):
    fleet.start()
    broken = fleet.make("broken")
    broken.write("nightdesk.yaml", "wrokers: 1\n")
    broken.drop("Hello")
    fleet.move_in(broken)
    until(lambda: "broken: nightdesk.yaml:1" in fleet.log.read_text())
    until(lambda: fleet.status()["broken"]["state"] == "failing")

    made = Desk(fleet.top, fleet.model)
    made.path = made.env["NIGHTDESK_DIR"] = fleet.path / "made"
    made.cli("init")
    made.configure()
    made.drop("Hello")
    until(made.texts)
    broken.configure()
    until(lambda: broken.texts("reply"))
    fleet.sleeps(2)
    made.path.rename(fleet.top / "gone")
    fleet.sleeps(1)


def test_a_desk_with_a_maildir_is_due_every_half_minute(fleet):
    for folder in ("new", "cur"):
        (fleet.top / "Mail" / folder).mkdir(parents=True)
    fleet.add("ann", sources={"mail": {"maildir": str(fleet.top / "Mail")}})
    fleet.add("bob")
    fleet.start()
    fleet.sleeps(2)
    assert fleet.status()["ann"]["due"] <= in_seconds(31) < (fleet.status()["bob"]["due"] or "9")


def test_telegram_is_heard_by_a_sleeping_desk_and_sooner_in_a_conversation(fleet):
    with Telegram() as bot:
        desk = fleet.add("ann", channels={"telegram": {"token": "B", "owner": 7, "url": bot.url}})
        desk.write("secrets/B", bot.TOKEN)

        def nap():
            desk.cli("run", "--idle=1ms")
            return json.loads((desk / "spool/asleep").read_text())["due"] / 1e6 - time.time()

        assert 10 < nap() <= 30
        bot.say(7, "Hello")
        assert nap() <= 1 and len(bot.to(7)) == 1
        desk.travel(in_seconds(200))
        assert 210 < nap() < 230
        del desk.env["LD_PRELOAD"]

        bot.say(7, "Still there?")
        nap()
        fleet.start()
        fleet.sleeps()
        bot.say(7, "And now?")
        until(lambda: len(bot.to(7)) == 3)
        fleet.stop()


def test_a_worker_does_not_leave_before_telegram_has_answered(desk):
    with Telegram() as bot:
        desk.configure(channels={"telegram": {"token": "B", "owner": 7, "url": bot.url}})
        desk.write("secrets/B", bot.TOKEN)
        bot.say(7, "Hello")
        answer = bot.answer
        bot.answer = lambda post: time.sleep(0 if bot.polls else 1) or answer(post)
        desk.cli("run", "--idle=1ms")
        assert len(bot.to(7)) == 1


def test_a_pause_of_history_is_told_after_ten_minutes_of_any_number_of_workers(desk):
    desk.never_dream()
    desk.run()
    lock = desk.write(".git/index.lock", "")
    desk.drop("Hello")
    for seconds, notices in [(0, 0), (300, 0), (700, 1), (800, 1)]:
        desk.travel(in_seconds(seconds))
        desk.cli("run", "--idle=1ms")
        assert len(desk.texts("notice")) == notices
        due = json.loads((desk / "spool/asleep").read_text())["due"] / 1e6
        assert 0 < due - time.time() <= (seconds + 600 if notices else 600)
    lock.unlink()
    desk.cli("run", "--idle=1ms")
    assert desk.git("status", "--porcelain") == ""
    assert json.loads((desk / "spool/asleep").read_text())["due"] != due


def test_a_desk_may_have_the_name_of_an_editors_draft(fleet):
    for name in ("4913", "sedgewick", "ann~"):
        fleet.add(name)
    fleet.start()
    fleet.sleeps(2)
    assert list(fleet.status()) == ["4913", "sedgewick"]


def test_one_port_takes_webhooks_for_all_even_with_no_room_for_a_worker(fleet, model):
    ann, bob = fleet.add("ann"), fleet.add("bob")
    site = fleet.site(ann, alerts={"text": "Look into it.", "per_minute": 2, "id": "{n}"})
    fleet.start("--workers=0")
    assert site.hook("ann/alerts", {"n": 1, "disk": "full"}).status == 200
    assert site.hook("ann/alerts", {"n": 1, "disk": "full"}).status == 200
    assert site.hook("ann/alerts", {"n": 2}).status == 429
    assert site.hook("ann/alerts", {}, {"Authorization": "Bearer wrong"}).status == 401
    assert site.get("/hooks/ann/alerts").status == 405
    for path in ("bob/alerts", "ann/--help", "eve/alerts", "../alerts", "ann", "ann/alerts/x"):
        assert site.hook(path, {}).status == 404, path
    fleet.stop()

    fleet.start()
    fleet.sleeps(2)
    (request,) = model.requests
    assert "Look into it." in request.text and "full" in request.text
    assert not list((bob / "spool/threads").glob("*.jsonl"))


@pytest.mark.parametrize("path", ["spool/asleep", "spool/log", "spool/inbox/new", "timers"])
def test_odd_files_in_one_desk_do_not_hold_up_the_rest(fleet, path):
    outside = fleet.top / "outside"
    outside.write_text('{"figures": {"problems": ["private"]}}')
    makers = {
        "fifo": os.mkfifo,
        "link": lambda odd: odd.symlink_to(outside),
        "huge": lambda odd: odd.touch() or os.truncate(odd, 1 << 40),
    }
    for name, make in makers.items():
        odd = fleet.add(name) / path
        shutil.rmtree(odd, ignore_errors=True)
        make(odd)
    desk = fleet.add("ann")
    (fleet.path / "alias").symlink_to(desk.path)
    assert "private" not in str(fleet.status())
    assert "alias" not in fleet.status()
    site = fleet.site(desk, alerts={})
    fleet.start("--workers=0")
    assert site.hook("ann/alerts", {}).status == 200
    assert site.hook("alias/alerts", {}).status == 404


def test_a_node_without_room_posts_what_it_hears_for_one_that_cannot_hear_it(fleet):
    front, back = fleet.node("front"), fleet.node("back", deaf=True)
    front.start("--workers=0")
    back.start()
    desks = [fleet.add(name) for name in ("ann", "bob")]
    back.sleeps(2)
    for count in (1, 2):
        for desk in desks:
            desk.drop("Hello")
        until(lambda count=count: all(len(desk.texts()) == count for desk in desks))
    assert front.metrics()["worker_starts_total"] == 0

    # The front also hears the workers, and posts their desks again. That starts none.
    back.sleeps(2)
    starts, posted = back.metrics()["worker_starts_total"], fleet.path / ".fleet/waiting/ann"
    posted.touch()
    until(lambda: not posted.exists())
    back.sleeps(2)
    assert back.metrics()["worker_starts_total"] == starts


def test_a_lost_nodes_desks_and_timers_go_to_another(fleet, model):
    busy, timed = fleet.add("busy"), fleet.add("timed")
    first, second = fleet.node("first"), fleet.node("second", deaf=True)
    first.start()
    first.sleeps(2)
    second.start()
    go = held_back(model)
    busy.drop("Hello")
    until(lambda: model.requests)
    timed.write("timers/soon.md", f"---\nat: {in_seconds(3)}\nkind: message\n---\nRing.\n")
    until(lambda: fleet.status()["timed"]["due"] or timed.texts())
    for pid in [first.process.pid, *first.workers()]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    first.process.wait()
    first.process = None
    until(lambda: busy.texts() == ["ok"] and timed.texts() == ["ok"])
    go.set()


@as_root
def test_a_worker_is_its_owner_and_inherits_nothing(fleet):
    fleet.programs = fleet.top / "bin"
    fleet.programs.mkdir()
    for program in BUILD.glob("nightdesk*"):
        shutil.copy(program, fleet.programs)
    desk, loose = fleet.add("ann"), fleet.add("loose")
    site = fleet.site(desk, alerts={"kind": "message"})
    subprocess.run(["chown", "-R", "54321", desk.path], check=True)
    loose.path.chmod(0o777)
    fleet.start(idle="1h")
    assert site.hook("ann/alerts", {}).status == 200
    until(desk.texts)

    (worker,) = (Path(f"/proc/{pid}") for pid in until(fleet.workers))
    status = dict(line.split(":", 1) for line in (worker / "status").read_text().splitlines())
    assert status["Uid"].split() == ["54321"] * 4
    assert status["Gid"].split() == ["65534"] * 4
    assert (status["Groups"].split(), int(status["CapEff"], 16)) == ([], 0)
    assert "FLEET_SECRET" not in (worker / "environ").read_text()
    assert str(fleet.log) not in [os.path.realpath(fd) for fd in (worker / "fd").iterdir()]
    assert "loose: others can write this desk" in fleet.log.read_text()
    fleet.stop()
    assert {path.lstat().st_uid for path in desk.path.rglob("*")} == {54321}


def test_serve_refuses_what_it_cannot_serve(fleet):
    desk = fleet.add("ann")
    assert "is a desk" in desk.cli("serve", desk.path, status=64).stderr
    assert "--idle" in desk.cli("serve", "--idle=5", fleet.path, status=None).stderr
    fleet.path.chmod(0o777)
    assert "only they may write" in desk.cli("serve", fleet.path, status=77).stderr
