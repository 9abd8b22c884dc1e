"""edit.py event | meeting | preview: adds or changes one event, for write_event and write_meeting.

A new event is named for the call's key, and a change that is already made is not sent again.
So a second try does no harm.
"""

import hashlib
import json
import os
import re
import sys
from datetime import UTC, date, datetime, timedelta
from typing import Any

from events import (
    DAY,
    attendees,
    describe,
    expand,
    local,
    mailbox,
    parse,
    parse_time,
    span,
    stamp,
)
from icalendar import Calendar, Event, vCalAddress
from server import account, address_of, fail, folder_of, request

TEXTS = {"title": "SUMMARY", "location": "LOCATION", "notes": "DESCRIPTION"}
Arguments = dict[str, Any]


def put(event: Event, key: str, value: object) -> None:
    event.pop(key, None)
    if value:
        event.add(key, value)


def in_zone_of(old: date | None, new: date) -> date:
    """A series keeps its zone, so that it still follows summer time."""
    if not isinstance(new, datetime):
        return new
    if isinstance(old, datetime):
        return new.astimezone(old.tzinfo) if old.tzinfo else new.replace(tzinfo=None)
    return new.astimezone(UTC)


def set_times(event: Event, args: Arguments) -> None:
    old_start, old_end = span(event) if "DTSTART" in event else (None, None)
    start = parse_time(args["start"]) if "start" in args else old_start
    timed = isinstance(start, datetime)
    if "end" in args:
        end = parse_time(args["end"])
        if isinstance(end, datetime) != timed:
            fail("start and end must both be times, or both be dates.")
        end += timedelta() if timed else DAY
    elif old_start and isinstance(old_start, datetime) == timed:
        end = start + (old_end - old_start)
    else:
        end = start + (timedelta(hours=1) if timed else DAY)
    if local(end) < local(start) or (end == start and not timed):
        fail("It would end before it starts.")
    put(event, "DURATION", None)
    put(event, "DTSTART", in_zone_of(old_start, start))
    put(event, "DTEND", in_zone_of(old_start, end))


def set_attendees(event: Event, addresses: list[str]) -> None:
    """Those who stay keep their answers."""
    known = {mailbox(each): each for each in attendees(event)}
    put(event, "ATTENDEE", None)
    for address in dict.fromkeys(map(str.lower, addresses)):
        invited = vCalAddress(f"mailto:{address}")
        invited.params.update({"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE"})
        event.add("ATTENDEE", known.get(address, invited))
    if addresses and "ORGANIZER" not in event:
        put(event, "ORGANIZER", account()["organizer"])


def change(event: Event, args: Arguments) -> None:
    for name, key in TEXTS.items():
        if name in args:
            text = re.sub(r"\r\n?", "\n", args[name])
            put(event, key, re.sub(r"[\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029]", " ", text))
    if "start" in args or "end" in args:
        set_times(event, args)
    if "cancelled" in args:
        put(event, "STATUS", "CANCELLED" if args["cancelled"] else "CONFIRMED")
    if "attendees" in args:
        set_attendees(event, args["attendees"])


def find_occurrence(calendar: Calendar, wanted: str) -> Event:
    """The exception for one occurrence of a series, which is made if there is none."""
    parts = calendar.walk("VEVENT")
    for event in parts:
        if "RECURRENCE-ID" in event and stamp(event) == wanted:
            return event
    day = local(parse_time(wanted[:8]))
    for occurrence in expand(calendar, parts, day - DAY, day + 2 * DAY):
        if stamp(occurrence) == wanted:
            event = Event(occurrence)
            event.subcomponents = list(occurrence.subcomponents)
            start, end = span(occurrence)
            fields = {"RECURRENCE-ID": start, "DTSTART": start, "DTEND": end, "DURATION": None}
            for key, value in fields.items():
                put(event, key, value)
            calendar.add_component(event)
            return event
    fail("The series has no such occurrence; read the calendar again.")


def find_series(calendar: Calendar, args: Arguments) -> Event:
    parts = calendar.walk("VEVENT")
    event = next((part for part in parts if "RECURRENCE-ID" not in part), parts[0])
    if "start" in args and ("RRULE" in event or "RDATE" in event):
        # Exceptions are tied to the old times, and a later start drops the occurrences before it.
        if len(parts) > 1 or "EXDATE" in event or "RDATE" in event:
            fail("This series has exceptions; move its occurrences one by one.")
        first = local(event["DTSTART"].dt).date()
        if local(parse_time(args["start"])).date() != first:
            fail(f"To change the time of the whole series, give it on its first day, {first}.")
    return event


def main(mode: str, args: Arguments) -> None:
    name, _, occurrence = args.get("id", "").partition("#")
    if name:
        text, etag = request("GET", address_of(name))
        calendar, condition = parse(text), {"If-Match": etag} if etag else {}
        event = find_occurrence(calendar, occurrence) if occurrence else find_series(calendar, args)
        before = describe(event, None)
    else:
        if not {"title", "start"} <= set(args):
            fail("A new event needs a title and a start.")
        uid = hashlib.sha256(os.environ["NIGHTDESK_KEY"].encode()).hexdigest()[:24]
        name = f"{folder_of(account()['default'])}/{uid}.ics"
        calendar, event = Calendar(version="2.0", prodid="-//nightdesk//EN"), Event(uid=uid)
        calendar.add_component(event)
        condition, before = {"If-None-Match": "*"}, ""
    if mode == "event" and any(attendees(part) for part in calendar.walk("VEVENT")):
        fail("This event has attendees, so nothing was changed. Use write_meeting.")

    unchanged = event.to_ical()
    change(event, args)
    report = (f"Before: {before}\nAfter: " if before else "New: ") + describe(event, None)
    if mode == "preview":
        print(report)
        return
    if event.to_ical() != unchanged:
        put(event, "SEQUENCE", int(event.get("SEQUENCE", -1)) + 1)
        put(event, "DTSTAMP", datetime.now(UTC))
        headers = condition | {"Content-Type": "text/calendar; charset=utf-8"}
        try:
            request("PUT", address_of(name), calendar.to_ical(), headers)
        except FileExistsError:
            if before:
                fail("Someone changed the event just now.", os.EX_TEMPFAIL)
    print(f"Saved.\n{report}\n  id: {args.get('id') or name}")


main(sys.argv[1], json.load(sys.stdin))
