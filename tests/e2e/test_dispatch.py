"""When a message goes, where, and what becomes of one that cannot."""

import threading

import pytest
from gated import ask_to_publish
from harness import until
from receivers import Receiver, held, post, sent_log, tell
from scripted import Call


@pytest.fixture
def hook(desk):
    with Receiver() as receiver:
        desk.never_dream()
        desk.configure(channels={"hook": {"type": "http", "url": f"{receiver.url}/hook"}})
        yield receiver


def add_pager(desk, hook, **outbox):
    pager = {"pager": {"type": "http", "url": f"{hook.url}/pager"}}
    desk.configure(channels=desk.config["channels"] | pager, outbox=outbox)


def run_at(desk, when):
    desk.travel(f"2031-03-{when}:00+00:00")
    desk.run()


def test_a_delivered_message_has_one_receipt_after_three_restarts(desk, hook, model):
    model.say("Hello there.")
    desk.drop("Hi")
    for _ in range(4):
        desk.run()
    assert [(p.json["text"], p.json["repeat"]) for p in hook.tries] == [("Hello there.", False)]
    assert (held(desk, "cur"), held(desk, "queue"), held(desk, "new")) == (["Hello there."], [], [])
    assert sent_log(desk).count("Hello there.") == 1


def test_a_resend_after_a_kill_has_the_same_key_and_says_so(desk, hook):
    killed = threading.Event()
    hook.script = [lambda _: killed.wait() and 200]
    desk.start()
    desk.drop("Hi")
    until(lambda: hook.tries)
    desk.kill()
    killed.set()
    desk.run()
    first, second = hook.tries
    assert first.headers["webhook-id"] == second.headers["webhook-id"] == second.json["id"]
    assert (first.json["repeat"], second.json["repeat"]) == (False, True)


def test_a_receiver_that_is_down_for_two_tries_costs_no_model_call(desk, hook, model):
    hook.script = [503, 503]
    desk.drop("Hi")
    run_at(desk, "01T12:00")
    assert (held(desk, "queue"), sent_log(desk)) == (["ok"], "")
    assert desk.json("status")["undelivered"] == 1
    run_at(desk, "01T12:01")
    run_at(desk, "01T12:02")
    assert (len(hook.tries), hook.texts(), hook.texts("repeat")) == (3, ["ok"], [False])
    assert len(model.requests) == 1 and "> ok" in sent_log(desk)


def test_a_running_daemon_retries_by_itself_and_marks_a_lost_answer(desk, hook):
    hook.script = [0]
    desk.start()
    post(desk, "Hello")
    until(lambda: held(desk, "cur"))
    assert hook.texts("repeat") == [True]


def test_a_message_that_keeps_failing_holds_up_only_its_own_thread(desk, hook):
    hook.otherwise = lambda post: 500 if post.json["text"] == "a1" else 200
    for text in ["a1", "a2", "b1", "a3", "b2"]:
        post(desk, text, thread=text[0])
    run_at(desk, "01T12:00")
    assert hook.texts() == ["b1", "b2"]
    hook.otherwise = 200
    run_at(desk, "01T12:10")
    assert hook.texts() == ["b1", "b2", "a1", "a2", "a3"]


def test_a_failed_message_is_never_shown_as_sent_and_ends_in_dead(desk, hook, model):
    desk.configure(outbox={"give_up": "2s"})
    hook.otherwise = 503, "down for repairs"
    tell(desk, "The disk is full.")
    run_at(desk, "01T12:00")
    assert model.requests[-1].results != ["Sent."]
    run_at(desk, "02T12:01")
    assert (held(desk, "dead"), held(desk, "cur")) == (["The disk is full."], [])
    assert "disk is full" not in sent_log(desk)
    assert desk.json("status")["dead"][0]["reason"] == "hook: HTTP 503: down for repairs"
    [notice] = desk.messages()
    assert "nightdesk retry" in notice.text
    assert {post.json["text"] for post in hook.tries} == {"The disk is full."}


def test_a_desk_that_wakes_offline_does_not_give_up_at_once(desk, hook):
    hook.otherwise = 503
    post(desk, "Hello")
    run_at(desk, "01T12:00")
    run_at(desk, "05T12:00")
    assert held(desk, "queue") == ["Hello"]


def test_status_names_a_channel_that_keeps_failing(desk, hook):
    hook.otherwise = 503
    post(desk, "Hello")
    for minute in range(6):
        run_at(desk, f"01T12:0{minute}")
    assert "the channel hook keeps failing" in desk.json("status")["problems"]


def test_a_message_for_an_unknown_channel_is_never_shown_as_sent(desk):
    post(desk, "Lost words", to="pigeon")
    desk.run()
    assert held(desk, "dead") == ["Lost words"] and "Lost words" not in sent_log(desk)
    assert "pigeon: there is no such channel" in desk.texts("notice")[0]


def test_notices_about_dead_messages_come_to_an_end(desk, hook):
    add_pager(desk, hook, routes=[{"kind": "update", "to": "hook"}])
    hook.otherwise = 404
    for number in range(3):
        post(desk, f"message {number}")
    desk.run()
    assert sorted(p.path for p in hook.tries) == ["/hook"] * 3 + ["/pager"]
    assert len(desk.texts("notice")) == 2 and held(desk, "queue") == []


@pytest.mark.parametrize("way", ["*.md", "*", "retry"])
def test_a_dead_message_resumes_with_its_key_where_it_has_not_been(desk, hook, way):
    add_pager(desk, hook)
    hook.otherwise = lambda post: 403 if post.path == "/pager" else 200
    post(desk, "Hello")
    desk.run()
    [dead] = desk.notes("spool/outbox/dead")
    hook.otherwise = 200
    if way == "retry":
        desk.cli("retry")
    for path in dead.path.parent.glob(way):
        path.rename(desk / "spool/outbox/queue" / path.name)
    desk.run()
    desk.run()
    assert hook.texts(path="/hook").count("Hello") == 1
    assert hook.texts("id", path="/pager") == [dead["id"]]
    assert list((desk / "spool/outbox/dead").iterdir()) == []
    assert sent_log(desk).count("> Hello") == 1


def test_quiet_hours_outlast_a_restart_and_high_priority_goes_at_once(desk, hook):
    desk.configure(timezone="Asia/Shanghai", outbox={"quiet": "22:00-07:00"})
    tell(desk, "The report is ready.")
    run_at(desk, "01T19:00")  # 03:00 there
    tell(desk, "The house is on fire.", priority="high")
    run_at(desk, "01T21:00")
    assert hook.texts() == ["The house is on fire."] and "report" not in sent_log(desk)
    desk.travel("2031-03-02T06:59:59+08:00")
    desk.start()
    until(lambda: len(held(desk, "cur")) == 2)
    desk.stop()
    run_at(desk, "02T00:00")
    assert hook.texts() == ["The house is on fire.", "The report is ready."]
    assert "## 2031-03-02T07:00:" in sent_log(desk)


def test_nothing_holds_back_what_answers_the_owner(desk, hook, model):
    desk.configure(outbox={"quiet": "22:00-07:00", "cap": 0})
    model.say(Call("send", text="Here you are.", priority="low", topic="x"), Call("silent"))
    desk.drop("Are you there?")
    run_at(desk, "01T03:00")
    ask_to_publish(desk)
    assert hook.texts("kind") == ["reply", "request"]


@pytest.mark.parametrize("expire, at_night", [("24h", []), ("1h", ["request"])])
def test_a_request_waits_for_morning_unless_it_would_expire(desk, hook, model, expire, at_night):
    desk.configure(outbox={"quiet": "22:00-07:00", "cap": 0}, approvals={"expire": expire})
    model.say(Call("ask", question="Which one?"))
    desk.drop("Something happened.", kind="event")
    run_at(desk, "01T03:00")
    assert hook.texts("kind") == at_night
    run_at(desk, "01T07:01")
    assert hook.texts("kind").count("request") == 1


def test_low_priority_repeats_and_overflow_make_one_digest(desk, hook):
    desk.configure(outbox={"cap": 2, "digest": "17:00"})
    post(desk, "Disk at 91%", topic="disk")
    post(desk, "Disk at 90%", topic="Disk")
    post(desk, "Disk at 92%", topic="disk")
    post(desk, "Third", priority="low")
    post(desk, "A new release", priority="low", trust="external")
    post(desk, "Second")
    post(desk, "Third")
    run_at(desk, "01T09:00")
    assert hook.texts() == ["Disk at 91%", "Second"] and len(held(desk, "queue")) == 4
    run_at(desk, "01T17:01")
    digest = hook.taken[2].json
    assert digest["text"].startswith("A digest of 4 messages") and digest["trust"] == "external"
    assert all(part in digest["text"] for part in ["Disk at 92%", "release", "2 times\nThird"])
    assert "90%" not in digest["text"] and "Disk at 90%" in held(desk, "cur")
    post(desk, "Disk at 93%", topic="disk")
    run_at(desk, "02T08:59")
    assert hook.texts()[3:] == ["Disk at 93%"] and held(desk, "queue") == []


def test_the_first_route_that_fits_is_taken(desk, hook):
    routes = [{"priority": "high", "to": ["pager", "file"]}, {"kind": ["reply"], "to": "file"}]
    add_pager(desk, hook, routes=routes)
    post(desk, "urgent", priority="high")
    post(desk, "usual")
    assert desk.cli("send", "--wait", "Hi").stdout == "ok\n"
    assert (hook.texts(path="/pager"), hook.texts(path="/hook")) == (["urgent", "usual"], ["usual"])
    assert (held(desk, "new"), sorted(held(desk, "cur"))) == (["urgent"], ["ok", "usual"])


def test_a_person_may_edit_or_withdraw_what_waits(desk, hook):
    hook.script = [503]
    post(desk, "first")
    post(desk, "second")
    run_at(desk, "01T12:00")
    first, second = desk.notes("spool/outbox/queue")
    first.path.unlink()
    second.path.write_text(second.path.read_text().replace("second", "better"))
    run_at(desk, "01T12:10")
    assert (hook.texts(), held(desk, "dead"), held(desk, "new")) == (["better"], [], [])


def test_a_paused_desk_sends_nothing(desk, hook):
    post(desk, "Hello")
    desk.cli("pause")
    desk.run()
    assert hook.tries == []
    desk.cli("resume")
    desk.run()
    assert hook.texts() == ["Hello"]


def test_dropped_files_are_read_as_typed_redacted_or_set_aside(desk):
    desk.write("secrets/KEY", "hunter2-hunter2\n")
    post(desk, "\ufeff---\r\nThread: 007\r\npriority: High\r\n---\r\nIt is hunter2-hunter2\r\n")
    post(desk, "Hello", name="slip.md", priorty="high")
    (desk / "spool/outbox/queue/folder").mkdir()
    desk.run()
    [message] = desk.messages("update")
    assert (message["thread"], message["priority"]) == ("007", "high")
    assert message.text == "It is [secret KEY]"
    folder, slip = sorted((dead["reason"] for dead in desk.json("status")["dead"]), reverse=True)
    assert "not a regular file" in folder and slip.startswith("slip.md:2: priorty")


@pytest.mark.parametrize(
    "text, error",
    [
        ("outbox: {routes: [{to: pigeon}]}", "no 'pigeon' under channels:"),
        ("outbox: {quiet: at night}", "such as 22:00-07:00"),
        ("outbox: {digest: '25:00'}", "not a time of day"),
        ("channels: {phone: {url: 'https://localhost/x'}}", "expected command, discord"),
        ("channels: {slack: {url: 'https://localhost/sEcReT'}}", "a secret's name, not its value"),
        ("channels: {http: {url: 'https://me:sEcReT@localhost/'}}", "without a password"),
        ("channels: {telegram: {token: '1:sEcReT', owner: 1}}", "a secret's name, not its value"),
        ("channels: {ntfy: {url: URL, tokn: T}}", "token"),
    ],
)
def test_a_bad_setting_is_named_and_no_token_is_quoted(bare, model, text, error):
    bare.cli("init")
    bare.write("nightdesk.yaml", f"model: {{api: openai, url: '{model.url}', name: x}}\n{text}\n")
    said = bare.cli("run", "--once", status=78).stderr
    assert "nightdesk.yaml:2: " in said and error in said and "sEcReT" not in said


def test_a_burst_of_deliveries_is_not_a_commit_each(desk, hook):
    for number in range(20):
        post(desk, f"message {number}")
    desk.run()
    assert len(hook.taken) == 20
    assert len(desk.git("log", "--oneline", "memory/sent").splitlines()) < 20
