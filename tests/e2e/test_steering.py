"""The owner's message reaches a run under way, and does not wait for background work."""

import threading

import pytest
from harness import PATIENCE, until
from scripted import Call, Reply, Stall

SKIPPED = "skipped, because the owner has just written"


@pytest.fixture
def busy(desk):
    """`slow` runs until work/go exists; `mark` leaves work/NAME behind."""
    desk.tool(
        "slow",
        "touch started; until [ -e go ]; do sleep 0.01; done; echo slow done",
        risk="L0",
        write=["work"],
    )
    desk.tool("mark", "touch marked", risk="L0", write=["work"])
    desk.start()
    return desk


def begin(desk, *calls):
    desk.model.say(Reply(Call("slow"), *calls))
    desk.cli("send", "tidy the repo")
    until((desk / "work/started").exists)


def accept(desk, *args, **options):
    """Send, and wait until the daemon has the event."""
    desk.cli("send", *args, **options)
    until(lambda: not any((desk / "spool/inbox/new").iterdir()))


def test_the_running_call_ends_and_the_rest_are_skipped(busy, model, api):
    begin(busy, Call("mark"), Call("send", text="All tidy."))
    model.say("Stopped.")
    accept(busy, "STOP, wrong repo")
    busy.write("work/go", "")
    assert until(busy.texts) == ["Stopped."]
    first, second = model.requests
    assert second.prefixes[: len(first.prefixes)] == first.prefixes
    assert "slow done" in second.results[0]
    assert [SKIPPED in result for result in second.results] == [False, True, True]
    assert "STOP, wrong repo" in second.turns[-1][1]
    assert not (busy / "work/marked").exists()
    assert "saw" not in busy.messages()[0]


def test_a_message_during_a_model_request_skips_all_its_calls(busy, model):
    def interrupted(_):
        accept(busy, "no, leave it")
        return Call("mark")

    model.say(interrupted, "Left.")
    assert busy.cli("send", "--wait", "mark it").stdout == "Left.\n"
    assert SKIPPED in model.requests[1].results[0] and not (busy / "work/marked").exists()


def test_an_answer_that_is_already_written_is_not_lost(busy, model):
    model.say(lambda _: accept(busy, "and of Spain?") or "Paris.", "Madrid.")
    busy.cli("send", "the capital of France?")
    until(lambda: len(busy.texts()) == 2)
    assert busy.texts() == ["Paris.", "Madrid."]


def test_events_and_outside_content_never_steer(busy, model):
    begin(busy, Call("mark"))
    accept(busy, "--event", "--thread", "main", "--priority", "high", "STOP one")
    accept(busy, "--thread", "main", stdin="STOP two")
    busy.drop("STOP three", thread="main", kind="message", trust="external")
    busy.drop("STOP four", name="stranger.txt", thread="main")
    accept(busy, "--event", "--thread", "main", "STOP five")
    busy.write("work/go", "")
    until(lambda: len(model.requests) >= 3)
    assert (busy / "work/marked").exists() and "STOP" not in model.requests[1].text
    assert "STOP three" in model.requests[2].last


def test_an_event_does_not_come_along_with_the_owners_message(busy, model):
    begin(busy, Call("mark"))
    accept(busy, "--thread", "main", stdin="a stranger's words")
    accept(busy, "stop")
    busy.write("work/go", "")
    until(lambda: len(model.requests) >= 3)
    assert "stop" in model.requests[1].last and "stranger" not in model.requests[1].text
    assert "stranger" in model.requests[2].last


@pytest.mark.parametrize("when", ["before", "after"])
def test_it_holds_across_a_crash(busy, model, when):
    begin(busy, Call("send", text="All tidy."), Call("mark"))
    if when == "before":
        accept(busy, "STOP, wrong repo")
    busy.kill()
    if when == "after":
        busy.cli("send", "STOP, wrong repo")
    busy.write("work/go", "")
    model.say("Stopped.")
    busy.run()
    assert busy.texts("reply") == ["Stopped."] and not (busy / "work/marked").exists()
    assert [SKIPPED in result for result in model.requests[1].results] == [False, True, True]


def test_a_message_sent_while_the_daemon_is_down_precedes_the_next_call(busy, model):
    begin(busy, Call("send", text="All tidy."))
    busy.cli("pause")
    busy.write("work/go", "")
    until(lambda: busy.transcript()[-1].get("reason") == "paused")
    busy.stop()
    busy.cli("resume")
    busy.cli("send", "STOP")
    model.say("Stopped.")
    busy.run()
    assert busy.texts() == ["Stopped."]


def test_an_approved_call_is_not_skipped(busy, model):
    busy.tool("deploy", "echo deployed", risk="L2")
    model.say(Reply(Call("deploy"), Call("slow"), Call("mark")), "Noted.")
    busy.cli("send", "ship it")
    until((busy / "work/started").exists)
    busy.decide(until(busy.pending)[0])
    until(lambda: any((busy / "approvals/closed").glob("*.md")))
    accept(busy, "nothing more")
    busy.write("work/go", "")
    until(lambda: busy.texts("reply"))
    assert "deployed" in model.requests[1].last and not (busy / "work/marked").exists()


def test_a_call_that_waits_for_its_reviewer_is_skipped(busy, model):
    busy.stop()
    busy.configure(policy={"mark": "auto"})
    busy.start()
    model.say(Call("mark"), Stall(), "Left.")
    busy.cli("send", "mark it")
    until(lambda: len(model.requests) == 2)
    assert busy.cli("send", "--wait", "no, leave it").stdout == "Left.\n"
    assert SKIPPED in model.requests[2].results[0] and not (busy / "work/marked").exists()


def test_the_owner_does_not_wait_for_background_work(desk, model):
    desk.configure(workers=1)
    desk.tool("deploy", "echo deployed", risk="L2")
    desk.start()
    over = threading.Event()
    model.say(lambda _: over.wait(PATIENCE) and Call("silent"), Call("deploy"), "Shipped.")
    for number in range(2):
        accept(desk, "--event", f"build {number} is done")
    until(lambda: model.requests)
    desk.cli("send", "ship it")
    desk.decide(until(desk.pending)[0])
    assert until(lambda: desk.texts("reply")) == ["Shipped."]
    assert len(model.requests) == 3
    over.set()
    until(lambda: len(model.requests) == 4)
