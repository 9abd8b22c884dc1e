import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from harness import until
from scripted import Call, Fail, Stall
from terminal import Terminal


def timer(desk, name, front, text="Do the rounds."):
    return desk.write(f"timers/{name}.md", f"---\n{front}\n---\n{text}\n")


def run_at(desk, *times):
    for when in times:
        desk.travel(when + "+00:00")
        desk.run()


def slots(desk, name):
    return desk.json("timers", name)[0]["slots"]


def outcomes(desk, name):
    return [(slot["outcome"], slot["count"]) for slot in slots(desk, name)]


@pytest.fixture
def quiet(desk):
    """A desk without the timers that init gives it."""
    for path in (desk / "timers").glob("*.md"):
        path.unlink()
    return desk


def test_a_slot_fires_once_whatever_the_clock_does(quiet, model):
    timer(quiet, "daily", "cron: 0 8 * * *")
    run_at(quiet, "2030-01-01T09:00", "2030-01-02T07:59")
    assert model.requests == []
    run_at(quiet, "2030-01-02T08:01", "2030-01-02T08:02", "2030-01-01T07:00", "2030-01-02T08:01")
    timer(quiet, "daily", "cron: 00 08 * * *\npriority: low", "Other words.")
    run_at(quiet, "2030-01-02T08:03")
    assert ["Do the rounds." in request.text for request in model.requests] == [True]
    run_at(quiet, "2030-01-03T08:01")
    assert "Other words." in model.requests[1].text
    assert "Do the rounds." not in model.requests[1].text
    assert quiet.messages() == []


def test_a_clock_that_was_years_ahead_does_not_silence_a_timer(quiet):
    timer(quiet, "daily", "cron: 0 8 * * *")
    run_at(quiet, "2060-01-01T09:00", "2030-01-01T09:00", "2030-01-02T08:01")
    assert outcomes(quiet, "daily") == [("ran", 1)]


def test_every_slot_has_one_record_when_a_day_fails(quiet, model):
    timer(quiet, "daily", "cron: 0 8 * * *\nlimits: {retries: 0}")
    model.say("ok", Fail(500))
    run_at(quiet, "2030-01-01T07:00", "2030-01-01T08:01", "2030-01-02T08:01", "2030-01-05T08:01")
    assert outcomes(quiet, "daily") == [("ran", 1), ("failed", 1), ("skipped", 2), ("ran", 1)]
    assert "missed; a later slot stands for it (2 slots" in quiet.cli("timers", "daily").stdout


@pytest.mark.parametrize("first_day", ["2030-03-09", "2030-11-02"])
def test_daily_timers_fire_once_a_day_across_a_clock_change(quiet, first_day):
    for hour in (1, 2):
        timer(quiet, f"at{hour}", f"cron: 30 {hour} * * *\ntimezone: America/New_York")
    start = datetime.fromisoformat(first_day)
    moments = [start + timedelta(day, hours=h, minutes=31) for day in range(3) for h in (5, 6, 7)]
    run_at(quiet, *(moment.isoformat() for moment in [start, *moments]))
    days = [str((start + timedelta(day)).date()) for day in range(3)]
    for name in ("at1", "at2"):
        assert [(s["due"][:10], s["outcome"]) for s in slots(quiet, name)] == [
            (day, "ran") for day in days
        ]


def test_days_of_downtime_make_one_catch_up_each_after_the_owner(quiet, model):
    quiet.configure(workers=1)
    for number in range(45):
        timer(quiet, f"job{number}", "cron: @hourly", f"Job {number}.")
    run_at(quiet, "2030-01-01T00:30")
    quiet.cli("send", "Are you there?")
    run_at(quiet, "2030-01-04T00:30")
    assert len(model.requests) == 46
    assert "Are you there?" in model.requests[0].text
    assert outcomes(quiet, "job44") == [("skipped", 71), ("ran", 1)]


def test_without_catch_up_a_late_slot_is_skipped(quiet, model):
    timer(quiet, "daily", "cron: 0 8 * * *\ncatch_up: no")
    run_at(quiet, "2030-01-01T07:00", "2030-01-01T09:00")
    assert "catch_up is off" in slots(quiet, "daily")[0]["reason"]
    assert model.requests == []


def test_twelve_idle_days_make_no_model_call(desk, model):
    timer(desk, "heartbeat", "every: 30m\nwhen: test -s alerts.txt")
    run_at(desk, *(f"2030-01-{day:02}T12:00" for day in range(1, 14)))
    assert model.requests == []
    assert desk.messages() == []
    assert slots(desk, "heartbeat")[-1]["reason"] == "when: did not succeed"


def test_what_when_prints_joins_the_event_as_outside_content(quiet, model):
    timer(quiet, "watch", "every: 1h\nwhen: ! test -e done && cat alerts.txt")
    quiet.write("work/alerts.txt", "disk is full\n")
    run_at(quiet, "2030-01-01T00:00", "2030-01-01T01:01")
    assert "disk is full" in model.requests[0].text
    lines = quiet.inputs(slots(quiet, "watch")[0]["thread"])
    assert [line["tainted"] for line in lines] == [True]


def test_a_when_that_cannot_run_does_not_pass_for_quiet(quiet, model):
    timer(quiet, "watch", "every: 1h\nwhen: no-such-command")
    run_at(quiet, "2030-01-01T00:00", "2030-01-01T01:01", "2030-01-01T02:01")
    assert outcomes(quiet, "watch") == [("failed", 2)]
    assert ["timers/watch.md: when:" in text for text in quiet.texts()] == [True]
    assert model.requests == []


def test_a_review_fires_only_after_other_work(quiet, model):
    timer(quiet, "review", "cron: 0 3 * * *\nreview: clean")
    run_at(quiet, "2030-01-01T00:00")
    for day in (1, 3):
        quiet.cli("send", "hello")
        run_at(quiet, *(f"2030-01-0{t}" for t in (f"{day}T01:00", f"{day}T04:00", f"{day + 1}T04")))
    assert outcomes(quiet, "review") == [("ran", 1), ("skipped", 1)] * 2
    assert "Last review: 2030-01-01T0" in model.requests[-1].text


def test_a_timer_does_not_overlap_its_previous_run(quiet, model):
    timer(quiet, "slow", "every: 1h")
    model.say(Call("wait", until="2030-01-01T02:30:00Z"))
    run_at(quiet, "2030-01-01T00:00", "2030-01-01T01:01", "2030-01-01T02:01")
    assert outcomes(quiet, "slow") == [("running", 1), ("skipped", 1)]
    run_at(quiet, "2030-01-01T02:31", "2030-01-01T03:01")
    assert outcomes(quiet, "slow") == [("ran", 1), ("skipped", 1), ("ran", 1)]


def test_a_paused_timer_skips_its_slots_and_owes_nothing(quiet, model):
    timer(quiet, "daily", "cron: 0 8 * * *\npaused: true")
    run_at(quiet, "2030-01-01T07:00", "2030-01-02T09:00")
    assert outcomes(quiet, "daily") == [("skipped", 2)]
    timer(quiet, "daily", "cron: 0 8 * * *")
    run_at(quiet, "2030-01-03T09:00", "2030-01-04T08:01")
    assert outcomes(quiet, "daily") == [("skipped", 3), ("ran", 1)]


def test_a_timer_is_paused_and_resumed_by_command(quiet):
    timer(quiet, "daily", "cron: 0 8 * * *")
    run_at(quiet, "2030-01-01T07:00")
    quiet.cli("pause", "--timer", "daily")
    run_at(quiet, "2030-01-01T08:01")
    assert quiet.json("timers")[0]["state"] == "paused"
    quiet.cli("resume", "--timer", "daily")
    run_at(quiet, "2030-01-02T09:00", "2030-01-03T08:01")
    assert outcomes(quiet, "daily") == [("skipped", 2), ("ran", 1)]


def test_a_single_time_is_owed_only_if_it_lay_ahead_when_written(quiet, model):
    written = datetime(2030, 1, 1, 8, tzinfo=UTC).timestamp()
    for name, hour in (("early", 7), ("owed", 9)):
        os.utime(timer(quiet, name, f"at: 2030-01-01 {hour}:00", name), (written, written))
    run_at(quiet, "2030-01-01T10:00", "2030-01-01T11:00")
    assert (outcomes(quiet, "early"), outcomes(quiet, "owed")) == ([("skipped", 1)], [("ran", 1)])
    assert ["timers/early.md" in text for text in quiet.texts()] == [True]


def test_timers_keep_their_last_values_on_another_branch(quiet, model):
    timer(quiet, "daily", "cron: 0 8 * * *")
    run_at(quiet, "2030-01-01T07:00")
    quiet.git("switch", "-c", "draft")
    timer(quiet, "daily", "cron: 0 8 * * *", "A draft.")
    run_at(quiet, "2030-01-01T08:01")
    assert "Do the rounds." in model.requests[0].text


@pytest.mark.parametrize(
    ("front", "cause"),
    [
        ("cron: 0 25 * * *", "bad.md:2: cron: hour 25 is not in 0-23"),
        ("cron: 0 0 30 feb *", "bad.md:2: cron: '0 0 30 feb *' never comes"),
        ("every: 1h\ntimezone: Mars/Olympus", "bad.md:3: timezone: 'Mars/Olympus'"),
        ("cron: 0 8 * * *\nat: 2031-01-01", "bad.md:3: at: give only one"),
        ("every: 1h\nmodel: absent", "bad.md:3: model: 'absent'"),
        ("corn: 0 8 * * *", "cron"),
    ],
)
def test_a_bad_timer_stops_only_itself_with_one_notice(quiet, model, front, cause):
    timer(quiet, "bad", front)
    timer(quiet, "good", "every: 1h")
    run_at(quiet, "2030-01-01T00:00", "2030-01-01T01:01")
    assert len(model.requests) == 1
    assert [cause in text for text in quiet.texts()] == [True]


def test_timers_lists_what_fires_next_without_a_daemon(quiet):
    quiet.configure(timezone="Asia/Shanghai")
    quiet.write("timers/digest.md", "\ufeff---\r\nCron: 0 8 * * MON-FRI # work\r\n---\r\nGo.\r\n")
    timer(quiet, "typo", "cron: 61 * * * *")
    digest, typo = quiet.json("timers", "--from", "2030-01-04 07:00")
    assert digest["next"] == [f"2030-01-0{day}T08:00:00+08:00" for day in (4, 7, 8)]
    assert (typo["state"], typo["next"]) == ("error", [])
    assert "at 08:00 on Monday to Friday (Asia/Shanghai)" in quiet.cli("timers").stdout
    assert "typo.md:2: cron: minute 61" in quiet.cli("timers", "typo", status=65).stderr
    quiet.cli("timers", "absent", status=66)


def test_a_kill_during_a_timers_run_does_not_fire_it_again(quiet, model):
    model.say(Stall())
    quiet.start()
    soon = datetime.now(UTC) + timedelta(seconds=1)
    os.utime(timer(quiet, "once", f"at: {soon.isoformat()}"), (0, 1))
    until(lambda: model.requests)
    quiet.kill()
    quiet.run()
    assert outcomes(quiet, "once") == [("ran", 1)]
    assert model.requests[-1].text.count("Do the rounds.") == 1


def test_an_idle_daemon_makes_no_wake_ups(desk, model):
    def switches():
        tasks = Path(f"/proc/{desk.daemon.pid}/task").glob("*/status")
        return [line for t in tasks for line in t.read_text().splitlines() if "ctxt" in line]

    def slept_through_a_while():
        before = switches()
        time.sleep(3)  # only time that passes can show that nothing happens
        return switches() == before

    timer(desk, "later", "every: 1d")
    timer(desk, "off", "every: 1s\npaused: true")
    desk.start()
    until(slept_through_a_while, "the daemon to sleep")
    assert model.requests == []


def test_a_terminal_gets_the_start_of_a_long_list_and_a_pipe_all(desk):
    for number in range(520):
        timer(desk, f"a{number:03}", "every: 300d")
    total = len(desk.json("timers"))
    assert len(desk.cli("timers").stdout.splitlines()) == total + 1 > 520
    *rows, last = Terminal(desk, "nightdesk timers").finish().splitlines()
    assert len(rows) == 501 and last.startswith(f"And {total - 500} more")


def test_a_timer_that_fires_late_says_when_it_was_due(quiet, model):
    timer(quiet, "pills", "cron: 0 21 * * *", "Pills.")
    run_at(quiet, "2030-01-01T20:00", "2030-01-01T21:01", "2030-01-02T22:30")
    assert model.requests[0].last.endswith("Pills.")
    assert model.requests[1].last.endswith("This is late: it was due Wed 2030-01-02 21:00 UTC.")
