"""Threads and runs: how they end, wait, and come back after a crash."""

import json
import threading

import pytest
from harness import until
from scripted import Call, Fail, Reply, Stall


@pytest.fixture(autouse=True)
def awake(desk):
    desk.never_dream()


def states(desk, thread="main"):
    return [record["to"] for record in desk.transcript(thread) if record["type"] == "state"]


def test_a_message_is_answered_and_the_run_is_a_commit(desk, model, api):
    save = Call("memory", command="create", path="/memories/notes/cat.md", file_text="Tom")
    model.say(save, "Saved.")
    desk.drop("My cat is called Tom.")
    desk.run()
    (reply,) = desk.messages()
    assert (reply.text, reply["did"]) == ("Saved.", ["memory", "memory/notes/cat.md"])
    assert states(desk) == ["queued", "running", "completed"]
    commit = desk.git("log", "-1", "--name-only", "--grep=^Thread: main")
    assert all(word in commit for word in ["Event:", "Tool: memory", "Tokens:", "notes/cat.md"])
    assert desk.git("status", "--porcelain") == ""


def test_a_new_desks_first_request_is_lean(desk, model, api):
    desk.cli("send", "--wait", "hello")
    assert len(model.requests[0].raw) <= 8000


@pytest.mark.parametrize("prose", ["All is well.", "NO_REPLY"])
def test_an_event_that_ends_in_prose_sends_nothing(desk, model, prose):
    model.say(prose)
    desk.cli("send", "--event", "backup done")
    desk.run()
    assert len(model.requests) == 1
    assert desk.messages() == []


def test_closing_text_is_left_out_after_silent_and_if_it_repeats_a_send(desk, model):
    model.say(
        Call("send", text="Told.", priority="high"), "told", Reply("nor this", Call("silent"))
    )
    desk.cli("send", "--wait", "one")
    assert desk.cli("send", "--wait", "two").stdout == ""
    (message,) = desk.notes("spool/outbox/cur")
    assert (message.text, message["priority"]) == ("Told.", "high")
    assert len(model.requests) == 3


def test_a_model_without_an_answer_is_asked_once_more(desk, model, api):
    model.say(Reply(), "Sorry: 4.", Reply(), Reply())
    assert desk.cli("send", "--wait", "2+2?").stdout == "Sorry: 4.\n"
    assert "no answer" in desk.cli("send", "--wait", "3+3?").stdout
    assert len(model.requests) == 4


def test_a_crash_between_results_leaves_a_valid_request(desk, model, api):
    desk.tool("quick", "echo x >>quick; echo one", risk="L1")
    desk.tool(
        "slow", "[ -e slow ] || { touch slow; sleep 60; }; echo two", risk="L1", idempotent=True
    )
    model.say(Reply(Call("quick"), Call("slow"), Call("quick", again=True)), "done")
    desk.start()
    desk.drop("go")
    until((desk / "work/slow").exists)
    desk.kill()
    with open(desk / "spool/log", "ab") as log:
        log.write((desk / "spool/log").read_bytes()[:100])
    desk.run()
    assert [result.strip() for result in model.requests[-1].results] == ["one", "two", "one"]
    assert (desk / "work/quick").read_text() == "x\nx\n"
    assert desk.texts() == ["done"]


def test_threads_run_at_once_up_to_workers(desk, model):
    desk.configure(workers=3)
    opened = model.connections
    together = threading.Barrier(3, timeout=30)
    model.otherwise = lambda request: f"place {together.wait()}"
    for number in range(6):
        desk.drop("hello", thread=f"t{number}")
    desk.run()
    assert len(desk.messages()) == 6
    assert model.connections == opened + 3


def test_the_owners_message_goes_first(desk, model):
    desk.configure(workers=1)
    for priority in ["low", "normal", "high"]:
        desk.drop(priority, kind="event", priority=priority)
    desk.drop("owner")
    desk.run()
    assert [r.last.split()[-1] for r in model.requests] == ["owner", "high", "normal", "low"]


def test_each_request_extends_the_last_and_changes_are_appended(desk, model, api):
    desk.cli("send", "--wait", "one")
    desk.write("memory/instructions.md", "Answer in French.")
    desk.write("memory/notes/dog.md", "The dog is called Rex.")
    desk.cli("send", "--wait", "two")
    first, second = model.requests
    assert second.prefixes[: len(first.prefixes)] == first.prefixes
    assert "Answer in French." in second.last and "Rex" in second.last
    assert desk.json("status")["spend"]["cached"] > 0
    assert "% of them from the cache" in desk.cli("show").stdout
    assert desk.cli("show", "--prompt").stdout == second.raw.decode() + "\n"


def test_a_new_tool_is_offered_in_a_thread_under_way(desk, model, api):
    desk.cli("send", "--wait", "one")
    desk.tool("fresh", "true")
    desk.cli("send", "--wait", "two")
    assert "fresh" in model.requests[1].tools and "one" in model.requests[1].text


def test_an_idle_thread_starts_afresh(desk, model):
    desk.travel("2030-01-01T10:00:00+00:00")
    desk.cli("send", "--wait", "the first question")
    desk.travel("2030-01-02T10:00:00+00:00")
    desk.cli("send", "--wait", "the second")
    assert "the first question" not in model.requests[1].text


def test_a_damaged_transcript_is_set_aside_once(desk, model):
    desk.cli("send", "--wait", "one")
    desk.cli("run", "--idle", "1s")  # empties the log, from which recovery would mend the file
    desk.write("spool/threads/main.jsonl", "not a record\n")
    for _ in range(3):
        assert desk.cli("send", "--wait", "again").stdout == "ok\n"
    assert len(list((desk / "spool/threads").glob("*.damaged"))) == 1
    assert len(desk.messages("notice")) == 1


def test_wait_ends_with_its_key_and_outlasts_other_events(desk, model):
    model.say(Call("wait", key="pr-12", until="3d"), "Still waiting.", "It is merged.")
    desk.drop("Tell me when it is merged.")
    desk.run()
    (waiting,) = desk.json("status")["threads"]
    assert (waiting["state"], waiting["key"]) == ("waiting_event", "pr-12")
    desk.drop("Any news?")
    desk.run()
    desk.cli("send", "--key", "pr-12", stdin="merged")
    desk.run()
    assert desk.texts("reply") == ["Still waiting.", "It is merged."]
    assert desk.json("status")["threads"] == []


def test_wait_outlasts_a_run_that_fails(desk, model):
    desk.configure(limits={"retries": 0})
    model.say(Call("wait", key="pr-12"), Fail(500), "It is merged.")
    desk.cli("send", "--wait", "Tell me when it is merged.")
    desk.cli("send", "--wait", "Any news?", status=69)
    assert desk.cli("send", "--wait", "--key", "pr-12", stdin="yes").stdout == "It is merged.\n"
    assert "Tell me when" in model.requests[-1].text


def test_wait_ends_with_its_time(desk, model):
    desk.travel("2030-01-01T10:00:00+00:00")
    model.say(Reply("I will.", Call("wait", key="never", until="2030-01-01 12:00")))
    desk.drop("Wait for it.")
    desk.run()
    desk.travel("2030-01-01T11:59:00+00:00")
    desk.run()
    assert (len(model.requests), desk.texts()) == (1, ["I will."])
    desk.travel("2030-01-01T12:00:01+00:00")
    desk.run()
    assert "no event with the key never came" in model.requests[1].last


def test_wait_is_no_way_to_poll(desk, model):
    model.otherwise = lambda r: (
        "I give up." if "Not waiting" in r.last else Call("wait", until="1s")
    )
    desk.travel("2030-01-01T00:00:00+00:00")
    desk.drop("poll", kind="event", thread="poll")
    desk.run()
    assert "until Tue 2030-01-01 00:01" in json.dumps(desk.transcript("poll"))
    for day in range(2, 25):
        desk.travel(f"2030-01-{day:02}T00:00:00+00:00")
        desk.run()
    assert len(model.requests) == 22
    assert states(desk, "poll")[-1] == "completed"


@pytest.mark.parametrize("target", [[], ["main"]])
def test_pause_acts_during_a_model_call(desk, model, target):
    model.say(Stall(), "after all")
    desk.start()
    desk.drop("hello")
    until(lambda: model.requests)
    desk.cli("pause", *target)
    assert states(desk)[-1] == "queued"
    desk.kill()
    desk.run()
    assert "paused" in desk.cli("send", "--wait", "there?", status=75).stderr
    assert len(model.requests) == 1
    desk.cli("resume", *target)
    desk.run()
    assert desk.texts() == ["after all"]


def test_cancel_acts_during_a_model_call(desk, model):
    model.say(Stall())
    desk.start()
    desk.drop("hello")
    until(lambda: model.requests)
    desk.cli("cancel", "main")
    assert states(desk)[-1] == "cancelled"
    assert list((desk / "spool/inbox/cur").iterdir()) == []
    assert desk.cli("send", "--wait", "again").stdout == "ok\n"


def test_cancel_stops_a_tool_and_withdraws_requests(desk, model, api):
    desk.tool("slow", "touch started; sleep 60", risk="L1")
    desk.tool("risky", "touch done")
    model.say(Reply(Call("risky"), Call("slow"), Call("slow", again=True)))
    desk.start()
    desk.drop("go")
    until((desk / "work/started").exists)
    desk.cli("cancel", "--all")
    until(lambda: states(desk)[-1] == "cancelled" and not desk.pending())
    desk.cli("send", "--wait", "and now?")
    assert len(model.requests[-1].results) == 3
    assert not (desk / "work/done").exists()


def test_a_timer_can_be_paused_by_name(desk, model):
    desk.travel("2030-01-01T10:00:00+00:00")
    desk.write("timers/tick.md", "---\nevery: 1h\n---\nTick.")
    desk.run()
    desk.cli("pause", "tick")
    desk.travel("2030-01-01T11:01:00+00:00")
    desk.run()
    assert model.requests == []
    desk.cli("resume", "--timer", "tick")
    desk.run()
    desk.travel("2030-01-01T12:02:00+00:00")
    desk.run()
    assert "Tick." in model.requests[0].last


def test_an_event_that_kills_the_daemon_goes_to_dead_and_others_proceed(desk, model):
    def answer(request):
        if "poison" in request.last:
            until(lambda: desk.daemon).kill()
        return "fine"

    model.otherwise = answer
    desk.drop("poison", thread="bad")
    for number in range(3):
        desk.drop("hello", thread=f"good{number}")
    for _ in range(10):
        desk.start()
        until(lambda: desk.daemon.poll() is not None or desk.messages("notice"))
        if desk.messages("notice"):
            break
    until(lambda: len(desk.messages("reply")) == 3)
    assert len(desk.messages("notice")) == 1
    assert states(desk, "bad")[-1] == "failed"
    assert len(list((desk / "spool/inbox/dead").glob("*.md"))) == 1
