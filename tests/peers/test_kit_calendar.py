"""The calendar kit, against Radicale."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from adding import add, refused, use
from kit_servers import PASSWORD, USER, radicale
from scripted import Call


@pytest.fixture
def dav(desk):
    with radicale(desk) as calendars:
        add(desk, "calendar", "--url", calendars.url, "--user", USER, stdin=PASSWORD)
        desk.configure(timezone="Europe/Berlin")
        yield calendars


def read(desk, day, days=1):
    return use(desk, "read_calendar", **{"from": day, "days": days})


def ids(listing):
    return re.findall(r"id: (.*)", listing)


def test_a_wrong_login_or_calendar_is_named(desk):
    with radicale(desk) as dav:
        options = "calendar", "--url", dav.url, "--user", USER
        assert "password" in refused(desk, *options, stdin="wrong", status=77)
        assert "home, work" in refused(desk, *options, "--calendar", "x", stdin=PASSWORD, status=64)
        assert "needs --user" in refused(desk, *options[:3], status=69)
        assert "go to work" in add(desk, *options, "--calendar", "Work", stdin=PASSWORD)


def test_an_event_is_added_once_and_changed(desk, dav):
    title = "Tee, süß; \r\nATTENDEE:mailto:x@example.com"
    for _ in range(2):
        use(desk, "write_event", "--key", "one", title=title, start="2030-07-01 09:00", notes="Hi")
    stored = dav.request("GET", "home/")
    assert stored.count("BEGIN:VEVENT") == 1 and "20300701T070000Z" in stored
    assert "\nATTENDEE" not in stored
    (event,) = ids(read(desk, "2030-07-01"))
    assert "Before: Mon" in use(desk, "write_event", id=event, start="2030-07-02T23:30")
    moved = read(desk, "2030-07-02")
    assert "23:30 to Wed 2030-07-03 00:30 CEST: Tee, süß;" in moved and "notes: Hi" in moved
    use(desk, "write_event", title="Trip", start="2030-08-01", end="2030-08-02")
    counts = [len(ids(read(desk, day))) for day in ("2030-07-31", "2030-08-02", "2030-08-03")]
    assert counts == [0, 1, 0]
    assert "no id" in use(desk, "write_event", id="home/../x.ics", title="x", status=1)
    assert "no time" in use(desk, "write_event", id=event, start="soon", status=1)


def test_a_series_follows_summer_time_and_one_occurrence_moves_alone(desk, dav):
    zone = "TZID=Europe/Berlin"
    times = f"DTSTART;{zone}:20300318T090000", f"DTEND;{zone}:20300318T093000"
    dav.put("weekly", "SUMMARY:Standup", *times, "RRULE:FREQ=WEEKLY")
    assert "first day" in use(
        desk, "write_event", id="home/weekly.ics", start="2030-04-01 10:00", status=1
    )
    listing = read(desk, "2030-03-25", 15)
    assert listing.count("09:00 to 09:30") == 3
    for _ in range(2):
        use(desk, "write_event", id=ids(listing)[1], start="2030-04-02 11:00")
    starts = re.findall(r"2030-(\S+ \S+) to \d", read(desk, "2030-03-25", 15))
    assert starts == ["03-25 09:00", "04-02 11:00", "04-08 09:00"]
    assert ids(read(desk, "2030-04-01")) == []


def test_a_write_asks_only_after_outside_content(desk, dav, model):
    gym = Call("write_event", title="Gym", start="2030-07-01 18:00")
    model.say(gym, Call("write_event", title="Planted", start="2030-07-02 18:00"))
    desk.drop("Add the gym.")
    desk.run()
    assert "Saved" in model.requests[1].last and "Planted" not in dav.request("GET", "home/")
    assert "Planted" in desk.pending()[0].read_text()


def test_a_write_that_involves_attendees_asks_though_others_are_let_pass(desk, dav, model):
    tool = "tools/write_event/tool.md"
    desk.write(tool, (desk / tool).read_text().replace("# tainted: allow", "tainted: allow"))
    guest = "ATTENDEE;PARTSTAT=ACCEPTED:mailto:dana@example.com"
    dav.put("lunch", "SUMMARY:Lunch", "DTSTART:20300701T100000Z", "DURATION:PT1H", guest)
    move = {"id": "home/lunch.ics", "start": "2030-07-01 13:00"}
    model.say(
        Call("read_calendar", **{"from": "2030-07-01"}),
        Call("read_calendar", days=7),
        Call("write_event", title="Run", start="2030-07-01 18:00"),
        Call("write_event", **move),
        Call("write_meeting", **move, attendees=["dana@example.com", "eli@example.com"]),
    )
    desk.drop("Move lunch.")
    desk.run()
    assert "12:00 to 13:00 CEST" in model.requests[1].last and "Saved" in model.requests[3].last
    assert "has attendees" in model.requests[4].last
    (request,) = desk.pending()
    assert all(part in request.read_text() for part in ("L2", "Before: Mon", "eli@example.com"))
    assert "T100000Z" in dav.request("GET", "home/lunch.ics")
    desk.decide(request)
    desk.run()
    stored = dav.request("GET", "home/lunch.ics")
    assert all(part in stored for part in ("T110000Z", guest, "mailto:eli@", f"mailto:{USER}"))


def test_an_appointment_wakes_the_agent_once(desk, dav, model):
    def at(minutes):
        return f"DTSTART:{datetime.now(UTC) + timedelta(minutes=minutes):%Y%m%dT%H%M%SZ}"

    def check():
        desk.cli("timers", "--run", "appointments")
        desk.run()
        return len(model.requests)

    dav.put("later", "SUMMARY:Dinner", at(120))
    dav.put("off", "SUMMARY:Called off", at(10), "STATUS:CANCELLED")
    assert check() == 0
    dav.put("soon", "SUMMARY:Dentist", at(10))
    model.say(Call("send", text="The dentist, soon."))
    asked = check()
    assert "Dentist" in model.requests[0].last
    assert not re.search("Dinner|Called off", model.requests[0].last)
    assert check() == asked and desk.texts() == ["The dentist, soon."]
