"""The recipes, run as their manual page prints them."""

import json
import os
import re
import signal
import subprocess
import textwrap
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import pytest
from examples import stand_in
from harness import BUILD, SOURCE, until
from scripted import Call

from web import free_port

PAGE = (SOURCE / "man/nightdesk-recipes.7.md").read_text()
AWKWARD = 'it\'s \\n "$(touch made)" 100% grün'


def recipe(name):
    """The block that follows the paragraph which names this file."""
    block = re.search(rf"`{re.escape(name)}`[^\n]*:\n\n((?:    .*\n|\n)+)", PAGE)[1]
    return textwrap.dedent(block).strip() + "\n"


def script(desk, name):
    path = desk.home / name
    path.write_text(recipe(name))
    path.chmod(0o755)
    return path


def run(desk, *command, check=True, **options):
    return subprocess.run(
        command, env=desk.env, text=True, stdout=subprocess.PIPE, check=check, **options
    ).stdout


@contextmanager
def running(desk, *command):
    with subprocess.Popen(command, env=desk.env, cwd=desk.home, start_new_session=True) as child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGINT if "unshare" in command else signal.SIGKILL)


def working(desk):
    stand_in(desk, "nightdesk", f'exec "{BUILD}/nightdesk" "$@"')


def crash_after_sending(desk, bridge):
    """The event is on disk, but the bridge stops before it can acknowledge it."""
    stand_in(desk, "nightdesk", f'"{BUILD}/nightdesk" "$@"; exit 74')
    with running(desk, bridge) as child:
        until(lambda: child.poll() is not None, "the bridge to give up")
    assert len(list((desk / "spool/inbox/new").iterdir())) == 1
    working(desk)


def heard(desk):
    desk.run()
    return "\n".join(request.last for request in desk.model.requests)


@pytest.fixture
def sql(desk):
    (programs,) = SOURCE.glob("build/peers/postgresql/usr/lib/postgresql/*/bin")
    data = desk.home / "pg"
    desk.env |= {"PGHOST": str(data), "PGUSER": "owner", "PGDATABASE": "postgres"}
    desk.env["PATH"] = f"{programs}:{desk.env['PATH']}"
    # PostgreSQL is not for root, which CI is.
    user = ["unshare", "--map-user=65534", "--map-group=65534"]
    run(desk, *user, "initdb", "--no-sync", "-A", "trust", "-U", "owner", data)
    with running(desk, *user, "postgres", "-D", data, "-k", data, "-h", "", "-F"):
        until(lambda: "accepting" in run(desk, "pg_isready", check=False))
        yield lambda text: run(desk, "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", input=text)


def test_each_database_change_is_one_event_whenever_it_was_made(desk, sql):
    sql("CREATE TABLE orders (item text);" + recipe("changes.sql"))
    sql("INSERT INTO orders VALUES ('while nobody listened')")
    bridge = script(desk, "postgres-bridge")
    crash_after_sending(desk, bridge)
    with running(desk, bridge):
        until(lambda: not sql("TABLE desk_events"))
        sql(f"INSERT INTO orders VALUES ($x${AWKWARD}$x$)")
        until(lambda: not sql("TABLE desk_events"))
    text = heard(desk)
    assert text.count("while nobody listened") == 1
    assert text.count(json.dumps(AWKWARD, ensure_ascii=False)) == 1


def test_each_queued_message_is_one_event(desk):
    port = str(free_port())
    desk.env["REDIS_URL"] = f"redis://127.0.0.1:{port}"
    # Debian's redis-server is a link to this program, which goes by its name.
    server = desk.home / "redis-server"
    server.symlink_to("/usr/bin/redis-check-rdb")

    def redis(*words):
        return run(desk, "redis-cli", "-p", port, "--json", *words, check=False)

    def settled():
        (group,) = json.loads(redis("XINFO", "GROUPS", "jobs"))
        return group["pending"] == group["lag"] == 0

    with running(desk, server, "--bind", "127.0.0.1", "--port", port, "--save", ""):
        until(lambda: "PONG" in redis("PING"))
        redis("XADD", "jobs", "*", "text", "while nobody listened")
        bridge = script(desk, "redis-bridge")
        crash_after_sending(desk, bridge)
        with running(desk, bridge):
            until(settled)
            redis("XADD", "jobs", "*", "text", AWKWARD)
            until(settled)
    text = heard(desk)
    assert text.count("while nobody listened") == 1
    assert text.count(json.dumps(AWKWARD, ensure_ascii=False)) == 1


def test_an_appointment_that_starts_soon_is_one_event(desk):
    soon = datetime.now(UTC) + timedelta(minutes=20)
    start = (soon - timedelta(days=7)).astimezone(ZoneInfo("Asia/Tokyo")).strftime("%Y%m%dT%H%M%S")
    appointments = {
        "Weekly\\, in Tōkyō": f"DTSTART;TZID=Asia/Tokyo:{start}\nRRULE:FREQ=WEEKLY",
        "Called off": f"DTSTART:{soon:%Y%m%dT%H%M%SZ}\nSTATUS:CANCELLED",
        "Later": f"DTSTART:{soon + timedelta(hours=2):%Y%m%dT%H%M%SZ}",
        "Begun": f"DTSTART:{soon - timedelta(days=4):%Y%m%dT%H%M%SZ}\nDURATION:P9D",
        "All day": f"DTSTART;VALUE=DATE:{soon:%Y%m%d}",
    }
    events = "".join(
        f"BEGIN:VEVENT\nUID:{n}\nSUMMARY:{name}\n{fields}\nEND:VEVENT\n"
        for n, (name, fields) in enumerate(appointments.items())
    )
    calendar = desk.home / "calendar.ics"
    calendar.write_text(f"\ufeffBEGIN:VCALENDAR\n{events}END:VCALENDAR\n", newline="\r\n")
    working(desk)
    for _ in range(2):
        run(desk, script(desk, "calendar-bridge"), calendar)
    assert "Weekly, in Tōkyō" in heard(desk)
    assert len(desk.model.requests) == 1


class Search(BaseHTTPRequestHandler):
    """Busy at first."""

    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)["q"]
        self.server.seen.append((self.headers["X-Subscription-Token"], *query))
        self.send_response(429 if len(self.server.seen) == 1 else 200)
        self.end_headers()
        result = {"title": "A page", "url": "https://example.com/", "description": "Its gist."}
        self.wfile.write(json.dumps({"web": {"results": [result]}}).encode())


def test_web_search_uses_a_key_that_neither_tool_nor_model_holds(desk, model):
    key, query = "an-example-search-key", AWKWARD + " &q=other"
    desk.cli("secret", "set", "BRAVE_KEY", stdin=key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Search) as server:
        server.seen, mock = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for path in "tools/web_search/tool.md", "tools/web_search/run":
            desk.write(path, re.sub(r"(http://)?api\.search\.brave\.com", mock, recipe(path)))
        (desk / "tools/web_search/run").chmod(0o755)
        model.say(Call("web_search", query=query), Call("web_search", query="more"))
        desk.drop("Look it up.")
        desk.run()
        server.shutdown()
    assert server.seen == [(key, query)] * 2
    assert "A page\nhttps://example.com/\nIts gist." in model.requests[1].last
    assert not any(key.encode() in request.raw for request in model.requests)
    assert len(desk.pending()) == 1
