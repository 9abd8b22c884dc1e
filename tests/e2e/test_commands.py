"""The commands that talk and look, and the config."""

import fcntl
import re
import signal
from concurrent.futures import ThreadPoolExecutor

from harness import until
from scripted import Call, Stall


def test_every_command_has_help_with_an_example(bare):
    names = re.findall(r"^  (\w+) ", bare.cli("--help").stdout, re.MULTILINE)
    assert len(names) > 20
    for name in names:
        assert re.search(rf"Example:\n.*nightdesk {name}", bare.cli(name, "--help").stdout), name


def test_mistakes_get_a_remedy_and_a_sysexits_code(bare):
    assert "did you mean 'status'" in bare.cli("stauts", status=64).stderr
    assert "nightdesk init" in bare.cli("status", status=66).stderr
    bare.cli("init")
    assert "nothing to send" in bare.cli("send", status=64).stderr
    assert "must be one of" in bare.cli("send", "--priority", "asap", "x", status=64).stderr
    assert "no thread" in bare.cli("cancel", "nobody", status=66).stderr


def test_the_desk_is_named_before_or_after_the_command(desk):
    del desk.env["NIGHTDESK_DIR"]
    desk.path = desk.path.rename(desk.home / "other")
    desk.cli("-d", "other", "send", "one")
    desk.cli("send", "-d", desk.path, "--", "-two")
    assert len(list((desk / "spool/inbox/new").iterdir())) == 2


def test_what_is_sent_stays_text(desk, model):
    text = "---\nthread: elsewhere\n---\nGrüße: 日本"
    desk.env["LANG"] = "C"
    desk.cli("send", "--wait", "--thread", "a/../b: c", "--", text)
    assert text in model.requests[0].last
    assert "Grüße" in desk.cli("show", "a/../b: c").stdout


def test_send_waits_with_a_daemon_and_a_repeat_gets_the_first_answer(desk, model):
    model.say("first", "second")
    desk.start()
    for _ in range(2):
        assert desk.cli("send", "--wait", "--id", "q", "hello").stdout == "first\n"
    assert desk.messages() == []


def test_send_stops_waiting_when_its_event_is_cancelled_unread(desk, model):
    model.say(Stall())
    desk.start()
    desk.drop("first")
    until(lambda: model.requests)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(desk.cli, "send", "--wait", "second", status=69)
        until(lambda: len(list((desk / "spool/inbox/cur").iterdir())) == 2)
        desk.cli("cancel", "main")
        assert "cancelled" in waiting.result().stderr


def test_send_waits_on_while_forget_rewrites_the_transcript(desk, model):
    words = "".join(f"The safe opens with number {n} and no other.\n" for n in range(200))
    desk.write("memory/notes/safe.md", words)
    view = Call("memory", command="view", path="/memories/notes/safe.md")
    model.say(view, "Old news.", Call("send", text="One."), Stall(), "Two.")
    desk.start()
    desk.cli("send", "--wait", "first")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(desk.cli, "send", "--wait", "second")
        until(lambda: len(model.requests) == 4 and len(desk.notes("spool/outbox/cur")) == 2)
        desk.cli("forget", "--yes", "memory/notes/safe.md")
        assert waiting.result().stdout == "One.\nTwo.\n"


def test_send_does_not_wait_behind_a_limit(desk, model):
    desk.configure(limits={"steps": 1})
    model.say(Call("memory", command="view"))
    desk.start()
    desk.cli("send", "--wait", "work", status=75)
    late = desk.cli("send", "--wait", "--event", "--thread", "main", "more", status=75)
    assert "limits.steps" in late.stderr


def test_a_daemon_that_stepped_aside_outwaits_a_run_that_got_in_first(desk, model):
    desk.start()
    with (desk / ".nightdesk-format").open() as door:
        fcntl.flock(door, fcntl.LOCK_EX)
        desk.write("spool/control/aside.json", '{"command": "step-aside"}')
        until(lambda: not desk.json("status")["running"])
        desk.daemon.send_signal(signal.SIGSTOP)

    def let_it_come_back(request):
        desk.daemon.send_signal(signal.SIGCONT)
        until(lambda: "another nightdesk" in desk.log.read_text())
        return "one"

    model.say(let_it_come_back)
    assert desk.cli("send", "--wait", "hello").stdout == "one\n"
    desk.drop("again")
    until(lambda: desk.texts() == ["ok"] or desk.daemon.poll() is not None)
    assert desk.daemon.poll() is None


def test_chat_keeps_one_conversation(desk, model):
    model.say("Hello, Ann.", "Ann.")
    assert desk.cli("chat", stdin="I am Ann\r\n\nWho am I?\n").stdout == "Hello, Ann.\nAnn.\n"
    assert "I am Ann" in model.requests[1].text


def test_read_prints_each_message_once_without_escapes(desk, model):
    model.say("red \x1b[31m text")
    desk.drop("hello")
    desk.run()
    assert [message["thread"] for message in desk.json("read", "--keep")] == ["main"]
    assert "red \\u001b[31m text" in desk.cli("read").stdout
    assert desk.json("read") == []


def test_status_suits_a_person_and_a_monitor(desk):
    assert "not running" in desk.cli("status", "--check", status=69).stdout
    desk.write("timers/digest.md", "---\nevery: 1m\n---\nDigest.")
    desk.start()
    assert desk.cli("status", "--check").stdout == "OK\n"
    desk.drop("{", name="bad.json")
    until(desk.messages)
    shown = desk.cli("status").stdout
    assert all(word in shown for word in ["running", "bad.json", "digest", "$0.00 of $5.00"])
    desk.cli("status", "--check", status=69)


def test_a_second_daemon_is_refused(desk):
    desk.start()
    assert "another nightdesk" in desk.cli("run", "--once", status=75).stderr


def test_a_desk_of_a_newer_format_is_refused_untouched(desk):
    desk.write(".nightdesk-format", "3\n")
    before = sorted(desk.path.rglob("*"))
    assert "upgrade" in desk.cli("run", "--once", status=65).stderr
    assert sorted(desk.path.rglob("*")) == before


def test_config_edits_apply_and_a_bad_one_keeps_the_last_good(desk, model):
    desk.start()
    desk.configure(model=desk.config["model"] | {"name": "newer"})
    desk.configure(wokers=2)
    until(desk.messages)
    desk.stop()
    desk.cli("send", "--wait", "hello")
    (notice,) = desk.texts("notice")
    assert re.search(r"nightdesk.yaml:\d+: wokers: unknown key; did you mean 'workers'", notice)


def test_a_secret_in_an_event_or_a_reply_is_never_stored(desk, model):
    desk.write("secrets/TOKEN", "hunter2-hunter2\n")
    model.say("It is hunter2-hunter2.")
    desk.cli("send", "--wait", "Use hunter2-hunter2", stdin="hunter2-hunter2" + "x" * 20_000)
    holders = [p for p in desk.path.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]
    assert holders == [desk / "secrets/TOKEN"]
    assert b"hunter2" not in model.requests[0].raw
