"""Occurrences of events, and how they are shown. Times are in the zone of $TZ.

Recurrences are worked out here, since an .ics file and many servers leave that to the client.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import recurring_ical_events
from dateutil.tz import gettz
from icalendar import Calendar, Event
from server import fail, files_between

ZONE = gettz()
DAY = timedelta(days=1)


def parse_time(text: str) -> date:
    """A date, or a datetime with a zone."""
    try:
        text = text.strip().upper()
        return local(datetime.fromisoformat(text)) if ":" in text else date.fromisoformat(text)
    except ValueError:
        fail(f"'{text}' is no time like 2027-03-01 09:00, and no date like 2027-03-01.")


def local(when: date) -> datetime:
    """A day starts at midnight, and a time without a zone is local."""
    moment = when if isinstance(when, datetime) else datetime.combine(when, time())
    return moment.astimezone(ZONE) if moment.tzinfo else moment.replace(tzinfo=ZONE)


def span(event: Event) -> tuple[date, date]:
    start = event["DTSTART"].dt
    if "DTEND" in event:
        return start, event["DTEND"].dt
    if "DURATION" in event:
        return start, start + event["DURATION"].dt
    return start, start if isinstance(start, datetime) else start + DAY


def stamp(event: Event) -> str:
    """Names an occurrence within its series: the time at which the rule puts it."""
    when = event.get("RECURRENCE-ID", event["DTSTART"]).dt
    if isinstance(when, datetime):
        return f"{local(when).astimezone(UTC):%Y%m%dT%H%M%SZ}"
    return f"{when:%Y%m%d}"


def attendees(event: Event) -> list[str]:
    found = event.get("ATTENDEE", [])
    return found if isinstance(found, list) else [found]


def mailbox(attendee: str) -> str:
    return attendee.lower().removeprefix("mailto:")


def is_cancelled(event: Event) -> bool:
    return str(event.get("STATUS", "")).upper() == "CANCELLED"


def recurs(event: Event) -> bool:
    return any(key in event for key in ("RRULE", "RDATE", "RECURRENCE-ID"))


def describe(event: Event, longest: int | None = 500) -> str:
    start, end = span(event)
    if isinstance(start, datetime):
        start, end = local(start), local(end)
        until = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%a %F %H:%M}"
        when = f"{start:%a %F %H:%M} to {until} {end:%Z}"
    else:
        when = f"{start:%a %F}{f' to {end - DAY:%a %F}' if end - start > DAY else ''}, all day"
    fields = {
        when: event.get("SUMMARY") or "(no title)",
        "  status": "cancelled" if is_cancelled(event) else "",
        "  repeats": event["RRULE"].to_ical().decode() if "RRULE" in event else "",
        "  location": event.get("LOCATION", ""),
        "  attendees": ", ".join(map(mailbox, attendees(event))),
        "  notes": event.get("DESCRIPTION", ""),
    }
    lines = (f"{key}: {' '.join(str(value).split())}" for key, value in fields.items() if value)
    return "\n".join(f"{s[:longest]} [cut]" if longest and s[longest:] else s for s in lines)


def parse(text: bytes) -> Calendar:
    return Calendar.from_ical(text.decode("utf-8-sig", errors="replace").strip())


def without_distant(text: bytes, start: datetime, end: datetime) -> bytes:
    """Drops single events far outside this time, since parsing years of them is slow."""
    first, last = (f"{day:%Y%m%d}".encode() for day in (start - 2 * DAY, end + 2 * DAY))

    def keep(event: re.Match[bytes]) -> bytes:
        days = re.findall(rb"\nDT(?:START|END)[^\n]*:(\d{8})", event[0])
        single = len(days) == 2 and not re.search(rb"(?i)\nR(RULE|DATE|ECURRENCE-ID)", event[0])
        return b"" if single and (max(days) < first or min(days) > last) else event[0]

    return re.sub(rb"(?ms)^BEGIN:VEVENT.*?^END:VEVENT\r?\n", keep, text)


def expand(calendar: Calendar, parts: list[Event], start: datetime, end: datetime) -> list[Event]:
    """The occurrences of one series that overlap this time."""
    series = Calendar(calendar)
    series.subcomponents = parts
    around = start.astimezone(UTC) - DAY, end.astimezone(UTC) + DAY
    return [
        event
        for event in recurring_ical_events.of(series).between(*around)
        if local(span(event)[0]) < end
        and (local(span(event)[1]) > start or local(span(event)[0]) >= start)
    ]


@dataclass
class Occurrence:
    id: str  # empty in a subscription
    event: Event


def occurrences(start: datetime, end: datetime) -> tuple[list[Occurrence], list[str]]:
    """In order of time; and the names of what cannot be read, which must not hide the rest."""
    found, unreadable = [], []
    for name, text in files_between(start, end):
        try:
            calendar = parse(without_distant(text, start, end))
        except ValueError:
            if not name:
                fail("The calendar's address no longer gives an .ics file that can be read.")
            unreadable.append(name)
            continue
        by_uid = defaultdict(list)
        for event in calendar.walk("VEVENT"):
            by_uid[event.get("UID", id(event))].append(event)
        for parts in by_uid.values():
            try:
                for event in expand(calendar, parts, start, end):
                    suffix = f"#{stamp(event)}" if any(map(recurs, parts)) else ""
                    found.append(Occurrence(name and name + suffix, event))
            except (ValueError, TypeError, KeyError, AttributeError, AssertionError):
                unreadable.append(str(parts[0].get("SUMMARY", name)))
    return sorted(found, key=lambda each: local(each.event["DTSTART"].dt)), unreadable
