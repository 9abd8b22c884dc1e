"""How a thread becomes clean again: `nightdesk new`, and going stale while it waits."""

from scripted import Call
from trusting import VIEW_PIN, decide, keep_pin, turn

DAILY = Call("schedule", cron="0 8 * * *", text="Water the plants and report.")


def taint(desk, *script):
    desk.tool("news", "echo GOSSIP", risk="L0")
    return turn(desk, "Tell me when build 7 ends.", Call("news"), *script)


def test_new_starts_a_clean_session_once(desk, model):
    taint(desk, "Read.")
    desk.cli("new")
    assert turn(desk, "Daily, please.", DAILY, "Set.") == []
    assert "GOSSIP" not in model.requests[-1].text
    turn(desk, "Thanks.", "Welcome.")
    assert "Daily, please." in model.requests[-1].text


def test_new_names_a_thread_that_exists(desk):
    assert "no thread 'trip'" in desk.cli("new", "trip", status=66).stderr
    desk.cli("new")
    assert turn(desk, "Hello.", "Hi.") == []


def test_a_request_outlives_new_and_brings_its_labels(desk, model):
    keep_pin(desk)
    desk.tool("publish", "echo receipt")
    taint(desk, VIEW_PIN, Call("publish"))
    desk.cli("new")
    decide(desk, then=["Published."])
    assert "receipt" in model.requests[-1].text and "GOSSIP" not in model.requests[-1].text
    assert desk.messages("reply")[-1]["private"]


def test_a_thread_that_only_waits_goes_stale_and_keeps_its_wait(desk, model):
    desk.never_dream()
    desk.travel("2030-03-01T09:00:00Z")
    taint(desk, Call("wait", key="build-7"))
    desk.travel("2030-03-01T16:00:00Z")
    assert turn(desk, "Daily, please.", DAILY, "Set.") == []
    assert "GOSSIP" not in model.requests[-1].text

    turn(desk, "It passed.", "Build 7 passed.", key="build-7", kind="event")
    assert "Tell me when build 7 ends." in model.requests[-1].last
    reply = desk.messages("reply")[-1]
    assert (reply.text, reply["thread"], reply["trust"]) == ("Build 7 passed.", "main", "external")


def test_the_end_of_a_long_wait_finds_its_session(desk, model):
    desk.never_dream()
    desk.travel("2030-03-01T09:00:00Z")
    taint(desk, Call("wait", until="2d"))
    desk.travel("2030-03-03T10:00:00Z")
    desk.run()
    assert "GOSSIP" in model.requests[-1].results[0]
