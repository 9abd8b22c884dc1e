"""The owner can tell timers and threads apart, and the agent can change a timer safely."""

import os
from datetime import datetime

import pytest
from scripted import Call, Reply
from test_schedule import ask, own_timers
from test_timers import outcomes, run_at, slots, timer


@pytest.fixture
def desk(desk):
    desk.never_dream()
    return desk


def threads(desk):
    return sorted(path.stem for path in (desk / "spool/threads").iterdir())


def test_timers_are_named_for_their_purpose(desk, model):
    timer(desk, "bins", "cron: 0 7 * * 1")
    calls = [
        Call("schedule", cron="0 8 * * *", name="Pills", text="Take them."),
        Call("schedule", cron="0 9 * * *", name="pills", text="Take more."),
        Call("schedule", cron="0 9 * * *", name="../bins", text="Out."),
        Call("schedule", at="2h", text="Remind the owner to call the bank on 555 0100."),
        Call("schedule", at="2h", text="Blumen gießen"),
    ]
    ask(desk, model, *calls)
    names = [note.path.stem for note in own_timers(desk)]
    assert sorted(names) == ["bins-2", "blumen-gießen", "call-bank", "pills", "pills-2"]


def test_threads_are_named_for_their_timer_or_file(desk):
    timer(desk, "pills", "cron: 0 8 * * *")
    run_at(desk, "2030-01-01T07:00")
    desk.drop("failed", name="backup.log")
    desk.drop("failed again", name="backup-2.log")
    run_at(desk, "2030-01-01T08:01")
    first, second, pills = threads(desk)
    assert (first, pills) == ("backup-20300101-0801", "pills-20300101-0801")
    assert second.startswith(f"{first}-")


def test_commands_take_the_start_of_a_name(desk):
    for name in "pills", "piano":
        timer(desk, name, "cron: 0 8 * * *", f"About {name}.")
    desk.cli("send", "--thread", "taxes/2029", "Hello")
    run_at(desk, "2030-01-01T07:00", "2030-01-01T08:01", "2030-01-02T08:01")
    assert desk.json("timers", "pil")[0]["name"] == "pills"
    assert "piano, pills" in desk.cli("timers", "pi", status=64).stderr
    assert "Hello" in desk.cli("show", "tax").stdout
    assert "2030-01-02 08:01" in desk.cli("show", "pil").stdout
    assert "2030-01-01 08:01" in desk.cli("show", "pills-20300101").stdout
    assert "start of 2 names" in desk.cli("show", "pills-2030", status=64).stderr
    assert [entry["thread"] for entry in desk.json("log", "--thread", "tax")] == ["taxes/2029"]
    assert "timer piano" in desk.cli("pause", "pia").stdout
    assert "thread taxes/2029" in desk.cli("new", "tax").stdout.lower()
    desk.cli("cancel", "pi", status=64)
    desk.cli("cancel", "", status=66)


def test_timers_shows_purpose_and_cost(desk, model):
    timer(desk, "brief", "cron: 0 8 * * *\ndescription: The morning news")
    timer(desk, "pills", "cron: 0 8 1 6 *", "Tell me to take them.")
    model.otherwise = Reply(Call("silent"), usage=(900, 100))
    run_at(desk, "2030-01-01T07:00", "2030-01-01T08:01", "2030-01-02T08:01")
    _, brief, pills = desk.cli("timers").stdout.splitlines()
    assert "2000 tokens" in brief and "The morning news" in brief and "to take them" in pills
    assert "2000 tokens in 2 runs; today 1000 tokens" in desk.cli("timers", "brief").stdout


def test_timers_shows_why_a_when_failed(desk):
    timer(desk, "watch", "every: 1h\nwhen: echo 'curl - no route to host' >&2; exit 7")
    run_at(desk, "2030-01-01T07:00", "2030-01-01T08:01", "2030-01-01T09:01")
    assert "status 7: curl - no route to host" in desk.cli("timers", "watch").stdout
    assert [(slot["count"], slot["status"]) for slot in slots(desk, "watch")] == [(2, 7)]


@pytest.mark.parametrize("front", ["", "paused: true", "when: echo found"])
def test_run_fires_a_timer_now_and_leaves_its_schedule(desk, model, front):
    timer(desk, "brief", f"cron: 0 8 * * *\n{front}")
    desk.travel("2030-01-01T07:00:00+00:00")
    for count in 1, 2:
        desk.cli("timers", "--run", "br")
        desk.run()
        assert len(model.requests) == count
    assert ("found" in model.requests[0].last) == ("when" in front)
    run_at(desk, "2030-01-01T08:01")
    assert len(model.requests) == (2 if "paused" in front else 3)


def test_run_says_why_it_cannot(desk):
    timer(desk, "bad", "cron: 0 25 * * *")
    timer(desk, "good", "cron: 0 8 * * *")
    desk.cli("timers", "--run", "absent", status=66)
    assert "hour 25" in desk.cli("timers", "--run", "bad", status=65).stderr
    desk.cli("pause", "good")
    desk.run()
    assert "paused" in desk.cli("timers", "--run", "good", status=75).stderr


def test_resume_lifts_a_pause_in_the_file(desk):
    path = timer(desk, "daily", "cron: 0 8 * * *  # early\npaused: true")
    run_at(desk, "2030-01-01T07:00")
    desk.cli("resume", "--timer", "daily")
    run_at(desk, "2030-01-01T07:30", "2030-01-01T08:01")
    assert path.read_text() == "---\ncron: 0 8 * * *  # early\n---\nDo the rounds.\n"
    assert outcomes(desk, "daily") == [("ran", 1)]


@pytest.mark.parametrize("how", ["replace", "cancel"])
def test_a_timer_is_replaced_in_one_step(desk, model, how):
    ask(desk, model, Call("schedule", cron="0 8 * * *", name="pills", text="Take them."))
    (result,) = ask(desk, model, Call("schedule", cron="0 9 * * *", **{how: "pills"}))
    assert "Replaced pills: at 09:00 every day" in result
    ask(desk, model, Call("schedule", replace="pills", text="Take two."))
    assert [(n.path.stem, n["cron"], n.text) for n in own_timers(desk)] == [
        ("pills", "0 9 * * *", "Take two.")
    ]


@pytest.mark.parametrize(
    "calls",
    [
        [Call("schedule", replace="pills", cron="0 9 * * *")],
        [Call("schedule", cancel="pills"), Call("schedule", cron="0 9 * * *", text="Later.")],
    ],
)
def test_a_timer_outlasts_a_replacement_that_expires(desk, model, calls):
    ask(desk, model, Call("schedule", cron="0 8 1 6 *", name="pills", text="Take them."))
    model.say(Reply(*calls))
    desk.cli("send", "Move it.", stdin="a page")
    desk.run()
    assert any("Take them." in request.read_text() for request in desk.pending())
    run_at(desk, "2030-01-03T12:00")
    assert (desk.pending(), [note["cron"] for note in own_timers(desk)]) == ([], ["0 8 1 6 *"])


@pytest.mark.parametrize(
    "call, cause",
    [
        (Call("schedule", cron="0 25 * * *", text="x"), "hour 25"),
        (Call("schedule", every="1m", text="x"), "too soon"),
        (Call("schedule", every="1d"), "text:"),
        (Call("schedule", replace="absent", every="1d"), "no timer"),
        (Call("wait", until="whenever"), "not a time"),
    ],
)
def test_arguments_are_checked_before_anyone_is_asked(desk, model, call, cause):
    desk.configure(policy={"schedule": "ask"})
    assert cause in ask(desk, model, call)[0] and desk.pending() == []


def test_the_agent_may_write_times_as_people_do(desk, model):
    times = {
        "18:00": "01-01T18:00",
        "tomorrow 9am": "01-02T09:00",
        "Friday 9am": "01-04T09:00",
        "1 month": "02-01T1",
        "Tue 2030-01-01 15:00 CET": "01-01T15:00",
    }
    desk.configure(timezone="Europe/Berlin")
    results = ask(desk, model, *(Call("schedule", at=at, text="x") for at in times))
    assert all(
        f"Next: 2030-{time}" in text for time, text in zip(times.values(), results, strict=True)
    )


@pytest.mark.parametrize(
    "front, times",
    [
        ("every: 2w\nstart: 2030-03-08 09:00", ["03-08T09:00", "03-22T09:00", "04-05T09:00"]),
        ("every: 2w\nstart: 2020-01-10 09:00", ["03-08T09:00", "03-22T09:00", "04-05T09:00"]),
        ("every: 1 month\nat: 2030-03-31 09:00", ["03-31T09:00", "04-30T09:00", "05-31T09:00"]),
        ("every: 90m\nstart: 2030-03-01 09:00", ["03-01T09:00", "03-01T10:30", "03-01T12:00"]),
    ],
)
def test_every_counts_from_its_start_and_keeps_the_time_of_day(desk, front, times):
    timer(desk, "bins", f"{front}\ntimezone: Europe/Berlin")
    (listed,) = desk.json("timers", "--from", "2030-03-01")
    assert [time[5:16] for time in listed["next"]] == times


def test_a_relative_time_in_a_file_counts_from_its_saving_and_fires_once(desk, model):
    def save(text, time):
        saved = datetime.fromisoformat(f"{time}+00:00").timestamp()
        os.utime(timer(desk, "call", "at: '18:00'", text), (saved, saved))

    save("Call Ada.", "2030-01-01T17:00")
    run_at(desk, "2030-01-01T18:05")
    save("Call Ada.", "2030-01-02T10:00")
    run_at(desk, "2030-01-02T18:05")
    assert len(model.requests) == 1
    save("Call Bob.", "2030-01-03T10:00")
    run_at(desk, "2030-01-03T17:00", "2030-01-03T18:05")
    assert len(model.requests) == 2
