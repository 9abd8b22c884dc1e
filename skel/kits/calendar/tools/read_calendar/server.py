"""The owner's CalDAV server or .ics address, through the proxy."""

import json
import os
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, unquote
from xml.etree import ElementTree

QUERY = """<c:calendar-query xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">
<prop><c:calendar-data/></prop><c:filter><c:comp-filter name="VCALENDAR">
<c:comp-filter name="VEVENT"><c:time-range start="{:%Y%m%dT%H%M%SZ}" end="{:%Y%m%dT%H%M%SZ}"/>
</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"""


def fail(why: str, status: int = 1) -> NoReturn:
    print(why, file=sys.stderr)
    sys.exit(status)


def account() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name("account.json").read_text())


def request(
    method: str, url: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> tuple[bytes, str]:
    """The body and its ETag. Raises FileExistsError if a precondition fails."""
    headers = {"User-Agent": "nightdesk"} | (headers or {})
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, body, headers, method=method), timeout=40
        ) as answer:
            return answer.read(), answer.headers["ETag"] or ""
    except urllib.error.HTTPError as error:
        if error.code == 412:
            raise FileExistsError from error
        words = error.read(300).decode(errors="replace")
        passing = error.code in (408, 429) or error.code >= 500
        fail(f"The calendar answered {error.code}: {words}", os.EX_TEMPFAIL if passing else 1)
    except OSError as error:
        fail(f"The calendar does not answer: {error}", os.EX_TEMPFAIL)


def folder_of(url: str) -> str:
    return unquote(url.rstrip("/").rsplit("/", 1)[1])


def address_of(name: str) -> str:
    """An event's name is FOLDER/FILE, and leads nowhere but into one of the calendars."""
    folder, _, file = name.partition("/")
    for url in account()["calendars"]:
        if folder_of(url) == folder and unquote(file).strip("./") and "/" not in unquote(file):
            return url + quote(file, safe="%@")
    fail(f"{name} is no id that read_calendar gave.")


def files_between(start: datetime, end: datetime) -> Iterator[tuple[str, bytes]]:
    """The name and text of each file that may have an event then. A subscription has no name."""
    if url := os.environ.get("ICS_URL"):
        yield "", request("GET", url)[0]
        return
    # The server does not know in which zone a whole day lies.
    margin = timedelta(days=1)
    query = QUERY.format((start - margin).astimezone(UTC), (end + margin).astimezone(UTC))
    for url in account()["calendars"]:
        headers = {"Depth": "1", "Content-Type": "application/xml"}
        body, _ = request("REPORT", url, query.encode(), headers)
        for response in ElementTree.fromstring(body).findall("{DAV:}response"):
            file = response.findtext("{DAV:}href", "").rsplit("/", 1)[-1]
            if text := response.findtext(".//{*}calendar-data"):
                yield f"{folder_of(url)}/{file}", text.encode()
