"""The wall clock is set, or runs on through a suspend, under a live daemon."""

from datetime import UTC, datetime

import pytest
from harness import BUILD, until
from scripted import Call, Fail

HOUR, DAY = 3600, 86400


@pytest.fixture
def set_clock(desk):
    """Gives a function that puts the clock so many seconds ahead of the true time."""
    link = desk.home / "offset"
    desk.never_dream()
    desk.env |= {"LD_PRELOAD": str(BUILD / "preload/clock.so"), "CLOCK_OFFSET": f"@{link}"}

    def step(seconds):
        (desk.home / "next").symlink_to(str(seconds * 10**6))
        (desk.home / "next").rename(link)
        if desk.daemon:
            desk.cli("resume")  # the kernel would wake it

    step(0)
    return step


def seconds_left(desk, ahead):
    (thread,) = desk.json("status")["threads"]
    return (datetime.fromisoformat(thread["until"]) - datetime.now(UTC)).total_seconds() - ahead


def test_a_suspend_does_not_use_up_a_runs_deadline(desk, model, set_clock):
    def after_nine_hours(_):
        set_clock(9 * HOUR)
        return Call("search", query="second")

    desk.start()
    model.say(Call("search", query="first"), after_nine_hours, "Done.")
    desk.drop("Look.")
    until(lambda: desk.texts())
    assert desk.texts() == ["Done."] and not desk.pending()


@pytest.mark.parametrize("ahead", [9 * HOUR, -400 * DAY])
def test_a_back_off_counts_time_awake(desk, model, set_clock, ahead):
    desk.start()
    model.say(Fail(429, retry_after=600))
    desk.drop("Hello.")
    until(lambda: desk.json("status")["states"]["retry_scheduled"])
    set_clock(ahead)
    assert 500 < seconds_left(desk, ahead) <= 600 and len(model.requests) == 1


def test_a_back_off_does_not_outlast_a_clock_set_back_while_down(desk, model, set_clock):
    set_clock(1000 * DAY)
    model.say(Fail(429, retry_after=600))
    desk.drop("Hello.")
    desk.run()
    set_clock(0)
    desk.run()
    assert 500 < seconds_left(desk, 0) <= 660


@pytest.mark.parametrize("ahead", [9 * HOUR, -9 * HOUR])
def test_a_batch_window_counts_time_awake(desk, model, set_clock, ahead):
    desk.start()
    desk.drop("First.", thread="log", batch="1h")
    until(desk.texts)
    set_clock(ahead)
    desk.drop("Second.", thread="log", batch="1h")
    until(lambda: desk.json("status")["states"]["queued"])
    assert HOUR - 100 < seconds_left(desk, ahead) <= HOUR and len(model.requests) == 1


def test_a_wait_keeps_calendar_time(desk, model, set_clock):
    desk.start()
    model.say(Call("wait", until="8h"), "Awake.")
    desk.drop("Sleep.")
    until(lambda: desk.json("status")["states"]["waiting_event"])
    set_clock(9 * HOUR)
    until(lambda: "Awake." in desk.texts())


@pytest.mark.parametrize("live", [False, True])
def test_retention_waits_to_see_whether_a_leap_lasts(desk, set_clock, live):
    desk.drop("Hello.", thread="old")
    desk.run()
    if live:
        desk.start()
    set_clock(3 * 365 * DAY)
    desk.stop() if live else desk.run()
    desk.run()
    assert desk.transcript("old")
    set_clock(0)
    desk.run()
    assert desk.transcript("old")

    set_clock(3 * 365 * DAY)
    desk.run()
    set_clock(3 * 365 * DAY + 2 * HOUR)
    desk.run()
    assert not desk.transcript("old")
