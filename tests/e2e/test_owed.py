"""What the owner is owed arrives: answers, reminders, and what was waited for."""

import pytest
from harness import until
from scripted import Call, Fail, Reply
from test_timers import outcomes, run_at, timer

SILENT = Call("silent")


@pytest.fixture
def desk(desk, model):
    desk.never_dream()
    model.nudges = None
    model.otherwise = SILENT
    desk.travel("2030-01-01T06:00:00+00:00")
    return desk


def say(desk, text, **front):
    desk.drop(text, **front)
    desk.run()


def event(desk, text, **front):
    say(desk, text, kind="event", **front)


def waits(desk):
    return [wait for thread in desk.json("status")["threads"] for wait in thread.get("waits", [])]


def test_the_answer_follows_a_first_word(desk, model):
    model.say(Call("send", text="On it."), Call("search", query="hours"), "Nine to five.")
    say(desk, "When is it open?")
    assert desk.texts("reply") == ["On it.", "Nine to five."]


@pytest.mark.parametrize(
    "closing, told",
    [
        ("**no idea yet, I am checking the order**", 1),
        ("I am checking the order book now", 2),
        ("No", 2),
    ],
)
def test_only_a_repeat_of_a_send_is_left_out(desk, model, closing, told):
    model.say(Call("send", text="No idea yet, I am checking the order."), closing)
    say(desk, "Has it shipped?")
    assert len(desk.texts()) == told


def test_a_first_word_is_no_answer_if_work_follows(desk, model):
    model.say(Call("send", text="On it."), Call("search", query="x"), Reply(), "Nothing found.")
    say(desk, "Look it up.")
    assert desk.texts() == ["On it.", "Nothing found."]


def test_silent_beside_a_call_that_fails_does_not_end_the_run(desk, model):
    model.say(
        Reply(Call("send", text="Down!", urgent=True), SILENT),
        Reply(Call("send", text="Down!"), SILENT),
    )
    event(desk, "The shop is down.")
    assert (
        "urgent" in model.requests[1].results[0] and "did not run" in model.requests[1].results[0]
    )
    assert (desk.texts(), len(model.requests)) == (["Down!"], 2)


@pytest.mark.parametrize(
    "tool", ["silent", "ask", "wait", "schedule", "memory", "search", "fetch", "shell"]
)
def test_every_built_in_refuses_an_unknown_argument(desk, model, tool):
    needed = {"fetch": {"url": "http://127.0.0.1:1/"}, "shell": {"command": "true"}}
    model.say(Call(tool, colour="red", **needed.get(tool, {})))
    say(desk, "Go.")
    assert "colour" in model.requests[1].last and "did not run" in model.requests[1].last


@pytest.mark.parametrize(
    "second, told", [(Call("send", text="Down!"), ["Down!"]), ("Down, I say!", [])]
)
def test_an_event_that_ends_in_bare_text_is_asked_once_more(desk, model, second, told):
    model.say("The shop is down!", second, "Done.")
    event(desk, "status 500")
    assert "Nobody has read that" in model.requests[1].last
    assert (desk.texts(), len(model.requests)) == (told, 2 + len(told))


@pytest.mark.parametrize(
    "front, second, told",
    [
        ("", "Call the bank now.", ["Call the bank now."]),
        ("", "Done.", ["Call the bank now."]),
        ("", Reply(), ["Call the bank now."]),
        ("", SILENT, []),
        ("when: 'true'", "Done.", ["Call the bank now."]),
        ("kind: event", "Call the bank now.", []),
    ],
)
def test_a_timer_that_still_ends_in_bare_text_is_delivered(desk, model, front, second, told):
    timer(desk, "bank", f"cron: 0 8 * * *\n{front}")
    model.say("Call the bank now.", second)
    run_at(desk, "2030-01-01T07:00", "2030-01-01T08:01")
    assert (desk.texts(), len(model.requests)) == (told, 2)


def test_a_review_stays_silent_and_is_not_asked_again(desk, model):
    timer(desk, "review", "cron: 0 8 * * *\nreview: clean")
    model.say("Hello.", "I tidied two notes.")
    say(desk, "Hi")
    run_at(desk, "2030-01-01T08:01")
    assert (desk.texts(), len(model.requests)) == (["Hello."], 2)


@pytest.mark.parametrize("kind, told", [("message", ["Call the bank."]), ("event", [])])
def test_only_a_follow_up_that_the_owner_asked_for_is_a_reminder(desk, model, kind, told):
    model.say(Reply(Call("schedule", at="1h", text="Bank."), SILENT), *["Call the bank."] * 2)
    say(desk, "The bank opens at seven.", kind=kind)
    run_at(desk, "2030-01-01T07:05")
    assert (desk.texts(), len(model.requests)) == (told, 3)


def tell(text, **args):
    return Reply(Call("send", text=text, **args), SILENT)


def test_reminders_pass_the_cap_and_their_topic(desk, model):
    desk.configure(outbox={"cap": 1, "digest": "23:00"})
    timer(desk, "pills", "cron: 0 8,14,20 * * *")
    model.say(tell("News."), tell("More news."), *[tell("Pills!", topic="pills")] * 3)
    event(desk, "one")
    event(desk, "two")
    for count, hour in enumerate(["08", "14", "20"], 1):
        run_at(desk, f"2030-01-01T{hour}:01")
        assert desk.texts() == ["News.", *["Pills!"] * count]


def test_a_reminder_waits_for_the_quiet_hours_and_then_passes_the_cap(desk, model):
    desk.configure(outbox={"cap": 0, "quiet": "22:00-07:00"})
    model.say(Call("schedule", at="6:30", text="Bins."), "Set.", tell("Bins!"))
    say(desk, "Remind me of the bins.")
    assert "quiet hours" in model.requests[1].last
    run_at(desk, "2030-01-01T06:31")
    assert desk.texts("update") == []
    run_at(desk, "2030-01-01T07:01")
    assert desk.texts("update") == ["Bins!"]


def test_in_the_quiet_hours_a_reminder_replaces_only_its_own_timers(desk, model):
    desk.configure(outbox={"quiet": "22:00-09:00"})
    timer(desk, "bins", "at: 2030-01-01 06:30")
    timer(desk, "water", "cron: 0 7,8 * * *")
    model.say(*(tell(text, topic="reminder") for text in ("Bins!", "Drink.", "Drink more.")))
    run_at(desk, *(f"2030-01-01T{at}" for at in ("06:00", "06:31", "07:01", "08:01", "09:01")))
    assert desk.texts("update") == ["Bins!", "Drink more."]


def test_a_timer_cannot_flood_and_a_monitor_keeps_to_its_topic(desk, model):
    desk.configure(outbox={"cap": 0})
    timer(desk, "flood", "at: 2030-01-01 07:00")
    model.say(Reply(*(Call("send", text=str(n)) for n in range(9)), SILENT))
    run_at(desk, "2030-01-01T06:00", "2030-01-01T07:01")
    assert desk.texts() == ["0", "1", "2"]
    desk.configure(outbox={})
    timer(desk, "disk", "every: 1h")
    model.say(*[Call("search", query="disk"), tell("Full.", topic="disk")] * 2)
    run_at(desk, "2030-01-01T07:02", "2030-01-01T08:03", "2030-01-01T09:03")
    assert desk.texts().count("Full.") == 1


def test_old_news_on_a_topic_is_never_the_last_word(desk, model):
    news = [("DOWN", "high"), ("back up", "normal"), ("DOWN again", "high")]
    for text, priority in news:
        model.say(Call("send", text=text, topic="shop", priority=priority), SILENT)
        event(desk, text)
    run_at(desk, "2030-01-02T19:00")
    assert desk.texts() == ["DOWN", "DOWN again"]
    assert [note.text for note in desk.notes("spool/outbox/cur")] == ["back up"]
    assert "Held until Tue 2030-01-01 18:00 UTC: this topic" in model.requests[3].last


@pytest.mark.parametrize(
    "outbox, priority, result",
    [
        ({"quiet": "22:00-07:00"}, "normal", "07:00 UTC: these are the owner's quiet hours"),
        ({"cap": 0, "digest": "12:00"}, "normal", "12:00 UTC: today's cap"),
        ({"digest": "06:30", "quiet": "6:15-8:00"}, "low", "08:00 UTC: low priority"),
    ],
)
def test_send_says_why_a_message_is_held_and_until_when(desk, model, outbox, priority, result):
    desk.configure(outbox=outbox)
    model.say(Call("send", text="News.", priority=priority))
    event(desk, "news")
    assert f"Held until Tue 2030-01-01 {result}" in model.requests[1].last


def delegate(request):
    if "has completed" in request.last:
        return "42"
    if "Work it out" in request.last:
        return "It is 42."
    return (
        "Working on it." if request.results else Call("schedule", text="Work it out.", name="sum")
    )


def test_the_debt_follows_a_sub_task(desk, model):
    model.otherwise = delegate
    say(desk, "What is six times seven?")
    assert desk.texts("reply") == ["Working on it.", "42"]
    assert (desk / "spool/threads/sum-20300101-0600.jsonl").exists()


def test_cancel_ends_sub_tasks_and_theirs(desk, model):
    def nest(request):
        if request.results:
            return Call("wait", key="never") if "Level" in request.turns[0][1] else "Started."
        return (
            Call("wait", key="never")
            if "Level 2" in request.last
            else Call("schedule", text="Level 2" if "Level 1" in request.last else "Level 1")
        )

    model.otherwise = nest
    say(desk, "Go.")
    assert len(waits(desk)) == 2
    asked = len(model.requests)
    desk.cli("cancel", "main")
    desk.run()
    assert (desk.json("status")["threads"], len(model.requests)) == ([], asked)


def test_a_reminders_debt_follows_its_request(desk, model):
    timer(desk, "board", "cron: 0 8 * * *")
    model.say(Call("pin", text="Hello"), "It is pinned.", "It is pinned.")
    run_at(desk, "2030-01-01T07:00", "2030-01-01T08:01")
    assert "timer: board" in desk.pending()[0].read_text()
    assert "board" in desk.texts("request")[0] and desk.json("pending")[0]["timer"] == "board"
    desk.decide(desk.pending()[0])
    desk.run()
    assert desk.texts("update") == ["It is pinned."]


def test_a_thread_waits_for_several_things(desk, model):
    model.say(
        Reply("I will.", Call("wait", key="build-1")), Call("wait", key="build-2", until="9am")
    )
    model.say(Reply("Also.", Call("wait", until="8:00")), "It is eight.", "1 passed.", "2 is late.")
    for text in "Tell me when build 1 ends", "And build 2", "And wake me at eight":
        say(desk, text)
    assert [wait.get("key") for wait in waits(desk)] == ["build-1", "build-2", None]
    assert "waits for an event, at most until Tue 2030-01-01 09:00" in desk.texts("notice")[0]
    run_at(desk, "2030-01-01T08:01")
    event(desk, "passed", key="build-1")
    run_at(desk, "2030-01-01T09:01")
    assert desk.texts("reply")[2:] == ["It is eight.", "1 passed.", "2 is late."]
    assert desk.json("status")["threads"] == []


def test_a_wait_can_be_cancelled(desk, model):
    model.say(Reply("I will.", Call("wait", key="a"), Call("wait", key="b")))
    model.say(Call("wait", key="a", cancel=True), "Dropped.")
    say(desk, "Wait for both.")
    say(desk, "Never mind a.")
    assert (waits(desk), desk.texts()[-1]) == ([{"key": "b"}], "Dropped.")


@pytest.mark.parametrize("time, counts", [("06:00:01", True), ("06:20:00", False)])
def test_a_key_that_came_just_before_the_wait_counts(desk, model, time, counts):
    desk.cli("send", "--key", "build-7", stdin="build 7 passed")
    desk.run()
    desk.travel(f"2030-01-01T{time}+00:00")
    model.say(Call("wait", key="build-7"), "It passed.")
    said = desk.cli("send", "--wait", "Tell me when it ends.").stdout
    assert (said == "It passed.\n", waits(desk) == []) == (counts, counts)
    assert ("<external>\nbuild 7 passed" in model.requests[-1].last) == counts


def test_a_key_counts_once_and_not_for_the_thread_that_had_it(desk, model):
    model.say(Call("wait", key="tick"))
    event(desk, "tick", key="tick")
    assert (waits(desk), len(model.requests)) == ([{"key": "tick"}], 1)


def test_a_key_that_comes_while_the_model_decides_to_wait_counts(desk, model):
    def slow(_):
        desk.cli("send", "--event", "--thread", "main", "--key", "build", "It ended.")
        until(lambda: desk.json("status")["backlog"] == 2 and not desk.notes("spool/inbox/new"))
        return Call("wait", key="build")

    model.say(slow, "It has ended.")
    desk.start()
    assert desk.cli("send", "--wait", "Tell me when it ends.").stdout == "It has ended.\n"
    assert waits(desk) == []


def test_a_debt_survives_dead(desk, model):
    desk.configure(limits={"retries": 0})
    model.say(Reply("I will.", Call("wait", key="k")), Fail(500), "Here it is.")
    say(desk, "Wait.")
    event(desk, "it", key="k")
    desk.cli("retry", "--all")
    desk.run()
    assert desk.texts("reply") == ["I will.", "Here it is."]


@pytest.mark.parametrize("catch_up", [True, False])
def test_a_slot_behind_an_open_request_runs_late_or_is_reported(desk, model, catch_up):
    desk.configure(approvals={"expire": "3d"})
    timer(desk, "daily", f"cron: 0 8 * * *\ncatch_up: {catch_up}")
    model.say(Call("pin", text="Monday"))
    run_at(desk, "2030-01-01T07:00", "2030-01-01T08:01", "2030-01-02T08:01", "2030-01-02T12:00")
    desk.decide(desk.pending()[0])
    desk.run()
    assert outcomes(desk, "daily") == [("ran", 1), ("skipped", 1)] + [("ran", 1)] * catch_up
    assert any("daily did not run" in text for text in desk.texts("notice")) != catch_up


def test_what_main_waits_for_does_not_hold_up_its_timers(desk, model):
    timer(desk, "pills", "cron: 0 8 * * *\nthread: main")
    model.say(Reply("I will.", Call("wait", key="parcel")), tell("Pills."), tell("Pills."))
    say(desk, "Wait for the parcel.")
    run_at(desk, "2030-01-01T08:01", "2030-01-02T08:01")
    assert desk.texts("update") == ["Pills.", "Pills."]


def test_a_source_that_is_down_is_tried_again_later(desk, model):
    desk.tool("feed", "test -e up && echo sunny || exit 75", risk="L0")
    timer(desk, "brief", "cron: 0 8 * * *\ntools: [feed]")
    model.say(Call("feed"), SILENT, Call("feed"), tell("Sunny."))
    run_at(desk, "2030-01-01T07:00", "2030-01-01T08:01")
    assert "woken in 15m" in model.requests[1].last
    desk.write("work/up", "")
    run_at(desk, "2030-01-01T08:20")
    assert "Try it again now" in model.requests[2].last
    assert (desk.texts("update"), outcomes(desk, "brief")) == (["Sunny."], [("ran", 1)])


def test_a_frequent_timer_leaves_the_retry_to_its_next_slot(desk, model):
    desk.tool("feed", "exit 75", risk="L0")
    timer(desk, "watch", "every: 10m")
    model.say(Call("feed"))
    run_at(desk, "2030-01-01T07:00", "2030-01-01T07:11")
    assert "next run will try again" in model.requests[1].last and waits(desk) == []


def test_an_answer_by_mail_that_came_just_before_the_wait_counts(desk, model):
    ids = "Message-ID: <2@example.com>\nIn-Reply-To: <1@example.com>"
    desk.drop(f"From: a@example.com\n{ids}\nSubject: Re\n\nYes.\n", name="answer.eml")
    desk.run()
    model.say(Call("wait", key="mail:<1@example.com>"), "She said yes.")
    say(desk, "Tell me when she answers.")
    assert (desk.texts(), waits(desk)) == (["She said yes."], [])
