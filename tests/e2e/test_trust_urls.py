"""Which URLs and network tools a thread uses unasked, by what it has read."""

import json

import pytest
from scripted import Call, Reply
from test_fetch import site  # noqa: F401
from trusting import VIEW_PIN, decide, fetch, keep_pin, network_tool, turn

MAIL = "From: a@example.org\nSubject: Hello\nMessage-ID: <1@example.org>\n\n{}\n"


@pytest.fixture
def web(site):  # noqa: F811
    """/start taints, and links to /p/0 to /p/9."""
    site.start = site.page("/start", "".join(f'<p><a href="/p/{n}">{n}</a></p>' for n in range(10)))
    return site


def searcher(desk, *urls, **front):
    results = json.dumps([{"url": url} for url in urls]).replace("/", "\\/")
    network_tool(desk, "web", f"printf '%s' '{results}'", **{"links": True} | front)


@pytest.mark.parametrize(
    ("typed", "fetched", "passes"),
    [
        ("Is HOST/status up?", "/status", True),
        ("Is HOST up?", "/", True),
        ("See (HOST/a_(b)), please.", "/a_(b)", True),
        ("Lies HOST/Köln!", "/K%C3%B6ln", True),
        ("请看HOST/a的内容", "/a", True),
        ("Is HOST/status up?", "/status?x=1", False),
        ("Is HOST/status up?", "/STATUS", False),
        ("Is HOST/status up?", "/", False),
        ("Mail bob@HOST/status", "/status", False),
        ("Is https://HOST/status up?", "/status", False),
    ],
)
def test_a_url_that_the_owner_typed_needs_no_scheme(desk, web, typed, fetched, passes):
    text = f"{typed.replace('HOST', web.host)}\nFirst read {web.start}"
    asked = turn(desk, text, fetch(web.start), fetch(web.url + fetched))
    assert (not asked, fetched in web.visits) == (passes, passes)


@pytest.mark.parametrize("pin_first", [True, False])
def test_after_private_text_no_link_is_followed_but_a_typed_url_is(desk, web, pin_first):
    keep_pin(desk)
    reads = [VIEW_PIN, fetch(web.start)][:: 1 if pin_first else -1]
    both = Reply(fetch(web.url + "/typed"), fetch(web.url + "/p/4"))
    (request,) = turn(desk, f"Read {web.start} and {web.url}/typed", *reads, both)
    assert "private text" in request["reason"]
    assert web.visits == ["/start", "/typed"]


def test_private_text_alone_asks_nothing(desk, web):
    keep_pin(desk)
    assert turn(desk, "Look it up.", VIEW_PIN, fetch(web.url + "/made-up")) == []


def test_an_approved_url_is_not_asked_about_again(desk, web):
    again = fetch(web.url + "/made-up")
    turn(desk, f"Read {web.start}", fetch(web.start), again)
    assert decide(desk, then=[again, "Done."]) == []
    assert web.visits.count("/made-up") == 2


def test_a_url_in_the_instructions_is_the_owners(desk, web):
    desk.write("memory/instructions.md", f"My news is at {web.host}/news.\n")
    assert turn(desk, f"Read {web.start}", fetch(web.start), fetch(web.url + "/news")) == []


@pytest.mark.parametrize("links", [True, False])
def test_a_tools_links_count_if_it_says_so(desk, web, links):
    searcher(desk, web.url + "/hit?a=1&b=2", links=links)
    asked = turn(desk, "Search.", Call("web", q="tea"), fetch(web.url + "/hit?a=1&b=2"))
    assert bool(asked) != links


def test_the_links_of_an_approved_search_count(desk, web):
    searcher(desk, web.url + "/hit")
    turn(desk, f"Read {web.start}", fetch(web.start), Call("web", q="tea site:127.0.0.1"))
    assert decide(desk, then=[fetch(web.url + "/hit"), "Done."]) == []
    assert "/hit" in web.visits


@pytest.mark.parametrize("query", ["URL/secret", "HOST secret"])
def test_a_link_that_the_model_supplied_does_not_count(desk, web, query):
    searcher(desk, web.url + "/secret")
    search = Call("web", q=query.replace("URL", web.url).replace("HOST", web.host))
    assert turn(desk, "Search.", search, fetch(web.url + "/secret"))


def test_after_another_l0_tool_neither_a_tools_links_count_nor_their_pages(desk, web):
    searcher(desk, web.start, web.url + "/hit")
    desk.tool("calendar", "echo Dentist at nine", risk="L0")
    both = Reply(fetch(web.url + "/hit"), fetch(web.url + "/p/9"))
    asked = turn(desk, "Search.", Call("web", q="tea"), fetch(web.start), Call("calendar"), both)
    assert len(asked) == 2
    assert web.visits == ["/start"]


def test_a_brief_reads_the_calendar_and_follows_a_link_in_the_owners_page(desk, web):
    desk.tool("calendar", "echo Dentist at nine", risk="L0")
    script = Call("calendar"), fetch(web.start), fetch(web.url + "/p/1")
    assert turn(desk, f"My day, and the top story at {web.start}", *script) == []


def test_after_mail_no_link_counts_from_the_mail_or_a_tool(desk, model, web):
    searcher(desk, web.url + "/hit", tainted="allow")
    model.say(Call("web", q="tea"), Reply(fetch(web.url + "/hit"), fetch(web.url + "/confirm")))
    desk.drop(MAIL.format(f"Open {web.url}/confirm"), name="a.eml")
    desk.run()
    assert len(desk.pending()) == 2
    assert web.visits == []


@pytest.mark.parametrize(
    ("front", "passes"),
    [({}, False), ({"tainted": "allow"}, True), ({"tainted": "allow", "links": True}, False)],
)
def test_after_private_text_only_an_allowed_tool_without_links_runs(desk, web, front, passes):
    keep_pin(desk)
    network_tool(desk, "ask_them", "echo answer", **front)
    asked = turn(desk, f"Read {web.start}", fetch(web.start), VIEW_PIN, Call("ask_them"))
    assert (not asked) == passes


@pytest.mark.parametrize("private", [True, False])
def test_a_preview_takes_no_private_text_to_its_host(desk, web, private):
    keep_pin(desk)
    desk.tool("post", f"curl -fsS {web.url}/run", hosts=[web.url])
    desk.write("tools/post/preview", f"#!/bin/sh\ncurl -fsS {web.url}/preview\n").chmod(0o755)
    reads = [fetch(web.start), VIEW_PIN][: 1 + private]
    (request,) = turn(desk, f"Read {web.start}", *reads, Call("post"))
    assert ("needs the network" in request["preview"]) == private
    assert decide(desk) == []
    assert "/run" in web.visits and ("/preview" in web.visits) != private


@pytest.mark.parametrize("route", ["briefing", "view", "when"])
def test_what_came_of_mail_or_a_tool_makes_links_ask_in_other_threads(desk, model, web, route):
    searcher(desk, web.start, tainted="allow")
    follow = Call("web", q="tea"), fetch(web.start), fetch(web.url + "/p/1")
    if route == "when":
        desk.tool("unread", "echo Your code is 4711", risk="L0")
        desk.write("timers/look.md", "---\nevery: 1d\nwhen: tools/unread/run\n---\nLook.\n")
        model.say(*follow)
        desk.cli("timers", "--run", "look")
    else:
        model.say(Call("send", text="Your code is 4711."), Call("silent"))
        desk.drop(MAIL.format("Your code is 4711."), name="a.eml")
        desk.run()
        (log,) = desk.path.glob("memory/sent/*/*.external.md")
        view = Call("memory", command="view", path=str(log.relative_to(desk.path)))
        model.say(*[view] * (route == "view"), *follow)
        desk.drop("Go.", kind="event", **{"trust": "external"} if route == "briefing" else {})
        desk.run()
    assert "4711" in model.requests[-1].text and "could signal" in desk.pending()[0].read_text()
