"""nightdesk add NAME, with mocks for the services. tests/peers has the real ones."""

import os
import socket
import subprocess
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from adding import add, refused, use
from harness import BUILD
from receivers import Receiver
from scripted import Call

KEY = "an-example-search-key"
FEED = "<rss><channel><title>News</title><item><title>Tide turns</title></item></channel></rss>"


@pytest.fixture
def server():
    with Receiver() as receiver:
        yield receiver


def test_without_a_name_the_kits_are_listed(desk):
    names = {line.split()[0] for line in desk.cli("add").stdout.splitlines()}
    assert names >= {"brief", "calendar", "mail", "newsroom", "ops", "search"}
    assert "choose from brief" in refused(desk, "serch", status=64)
    assert "no --smtp" in refused(desk, "search", "--smtp", "x", status=64)
    assert "needs --provider" in refused(desk, "search", status=64)


def test_ten_searches_and_their_results_cost_no_request(desk, model, server):
    def answer(post):
        if not post.path.startswith("/search"):
            return 200, f"The text of {post.path}."
        page = f"{server.url}/page{len(server.tries)}"
        return 200, {"results": [{"title": "A page", "url": page, "content": "Its\ngist."}]}

    server.otherwise = answer
    desk.configure(fetch={"private": [server.address]})
    add(desk, "Search", "--url", f"{server.url}/")
    for n in range(10):
        model.say(
            Call("web_search", query=f"!g tea & café {n}"),
            lambda request: Call("fetch", url=request.last.split("A page\n")[1].split()[0]),
        )
    desk.drop("Look it up.")
    desk.run()
    assert desk.pending() == []
    assert parse_qs(urlsplit(server.tries[1].path).query)["q"] == ["g tea & café 0"]
    assert sum(post.path.startswith("/page") for post in server.tries) == 10


@pytest.mark.parametrize("provider", ["brave", "tavily"])
def test_a_search_key_is_tried_and_stays_out_of_git(desk, server, provider):
    def answer(post):
        result = {"title": "A page", "url": "https://example.com/"}
        if provider == "brave" and post.headers["X-Subscription-Token"] == KEY:
            assert post.path.startswith("/res/v1/web/search?")
            return 200, {"web": {"results": [result | {"description": "Its gist."}]}}
        if provider == "tavily" and post.headers["Authorization"] == f"Bearer {KEY}":
            assert post.path == "/search" and post.json["query"]
            return 200, {"results": [result | {"content": "Its gist."}]}
        return 401

    server.otherwise = answer
    options = "search", "--provider", provider, "--url", server.url
    assert "refuses the key" in refused(desk, *options, stdin="wrong", status=77)
    assert "API key" in refused(desk, *options, status=64)
    add(desk, *options, stdin=f"\ufeff{KEY}\r\n")
    assert "A page\nhttps://example.com/\nIts gist." in use(desk, "web_search", query="tea")
    assert KEY not in desk.git("log", "-p")
    assert "tools/web_search" in refused(desk, *options, stdin=KEY, status=73)


def test_a_wrong_search_address_is_named(desk, server):
    for answer, status, cause in (403, 77, "search.formats"), ((200, "<p>"), 69, "no search"):
        server.script = [answer]
        assert cause in refused(desk, "search", "--url", server.url, status=status)
    assert "no address" in refused(desk, "search", "--url", "ftp://127.0.0.1", status=64)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "Connection refused" in refused(desk, "search", "--url", url, status=69)


def test_the_brief_reads_its_feeds_and_tasks_unasked(desk, model, server):
    server.script, server.otherwise = [(200, "<html>")], (200, FEED)
    assert "no RSS" in refused(desk, "brief", "--feed", server.url, status=65)
    assert "no time of day" in refused(desk, "brief", "--at", "25:00", status=64)
    desk.configure(fetch={"allow": ["example.com"]})
    feeds = [f"{server.url}/{name}.xml" for name in "ab"]
    add(desk, "brief", "--at", "6.45pm", "--feed", feeds[0], "--feed", feeds[1])
    assert "T18:45" in desk.json("timers", "brief")[0]["next"][0]

    desk.write("memory/tasks/passport.md", "Renew the passport.\n")
    model.say(*(Call("fetch", url=feed) for feed in feeds), Call("send", text="The tide turns."))
    desk.cli("timers", "--run", "brief")
    desk.run()
    assert b"passport" in model.requests[0].raw and "Tide turns" in model.requests[2].last
    assert (desk.texts(), desk.pending()) == (["The tide turns."], [])


def test_an_example_joins_a_desk_and_overwrites_nothing(desk):
    desk.configure(policy={"health": "deny", "pin": "allow"})
    instructions = (desk / "memory/instructions.md").read_text()
    printed = add(desk, "ops") + add(desk, "newsroom")
    config = yaml.safe_load((desk / "nightdesk.yaml").read_text())
    assert config["policy"]["health"] == "deny" and "its own policy.health" in printed
    assert config["policy"]["restart"]["rate"] == "3/day" and "timezone" not in config
    assert "reviewed" in config["webhooks"] and "# CHANGE: your site" in printed
    now = (desk / "memory/instructions.md").read_text()
    assert now.startswith(instructions) and "this server" in now and "one article" in now
    assert not (desk / "kit.md").exists()


ICS = """\ufeffBEGIN:VCALENDAR
BEGIN:VEVENT
UID:1
SUMMARY:Weekly\\, in Tōkyō
DTSTART;TZID=Asia/Tokyo:20200106T090000
RRULE:FREQ=WEEKLY
END:VEVENT
BEGIN:VEVENT
UID:2
SUMMARY:No start
END:VEVENT
BEGIN:VEVENT
UID:3
SUMMARY:Sabbatical
DTSTART;VALUE=DATE:20290101
DTEND;VALUE=DATE:20310101
END:VEVENT
END:VCALENDAR
""".replace("\n", "\r\n")


def test_an_ics_address_is_read_in_the_desks_zone_and_stays_out_of_git(desk, server):
    server.script, server.otherwise = [404], (200, ICS)
    url = f"{server.url}/private-0123456789/basic.ics"
    assert "status 404" in refused(desk, "calendar", "--url", url, status=69)
    add(desk, "calendar", "--url", url)
    assert "private-0123456789" not in desk.git("log", "-p")
    assert not list(desk.path.glob("tools/write_*"))
    desk.configure(timezone="America/New_York")
    listing = use(desk, "read_calendar", **{"from": "2030-01-06"})
    assert "Sun 2030-01-06 19:00 to 19:00 EST: Weekly, in Tōkyō" in listing
    assert "to Tue 2030-12-31, all day: Sabbatical" in listing
    assert "may be missing: No start" in listing


def test_a_reminder_outlasts_a_crash_and_a_server_that_is_down(desk, server):
    start = f"DTSTART:{datetime.now(UTC) + timedelta(minutes=30):%Y%m%dT%H%M%SZ}"
    server.otherwise = 200, ICS.replace("SUMMARY:No start", f"SUMMARY:Dentist\r\n{start}")
    add(desk, "calendar", "--url", server.url)

    def tells(slot, minutes):
        done = subprocess.run(
            desk / "tools/read_calendar/soon",
            input=f'{{"minutes": {minutes}}}',
            env=desk.env | {"ICS_URL": server.url, "NIGHTDESK_KEY": slot},
            cwd=desk / "work",
            capture_output=True,
            text=True,
        )
        return done.returncode == 0 and "Dentist" in done.stdout

    assert not tells("first", 15)
    server.otherwise = 503
    assert [tells(slot, 45) for slot in ("second", "second", "third")] == [True, True, False]


def test_a_calendar_that_is_down_is_told_once(desk, model, server):
    server.script, server.otherwise = [(200, ICS)], 503
    add(desk, "calendar", "--url", f"{server.url}/a.ics")
    for _ in range(2):
        desk.cli("timers", "--run", "appointments")
        desk.run()
    (notice,) = desk.texts()
    assert "appointments.md" in notice and model.requests == []


@pytest.mark.parametrize(("risk", "fires"), [("L0", True), ("L1", False)])
def test_a_when_may_be_a_program_of_a_tool_that_only_reads(desk, model, server, risk, fires):
    server.otherwise = 200, "It rains."
    desk.tool("sky", f"jq .city; curl -s {server.url}", risk=risk, hosts=[server.url])
    desk.write(
        "timers/rain.md", '---\nevery: 1h\nwhen: tools/sky/run {"city": "Oslo"}\n---\nSay.\n'
    )
    desk.cli("timers", "--run", "rain")
    desk.run()
    if fires:
        assert '"Oslo"\nIt rains.' in model.requests[0].last
    else:
        assert "sky is not L0" in desk.texts()[0] and server.tries == []


def test_a_kit_that_cannot_be_written_whole_is_taken_back(desk):
    desk.env |= {"LD_PRELOAD": str(BUILD / "preload/faults.so"), "FAULT_LOG": os.devnull}
    desk.env |= {"FAULT": "EIO", "FAULT_FROM": "rename ", "FAULT_AT": "12"}
    assert "Input/output error" in refused(desk, "ops", status=74)
