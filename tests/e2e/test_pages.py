"""What the model is shown of a page, and how it goes on from there."""

import re

import test_fetch
from scripted import Call

fetch, site, other = test_fetch.fetch, test_fetch.site, test_fetch.other

ARTICLE = "The bridge opens on Monday."


def links(where, count=200):
    return "".join(
        f'<a href="/{where}/{n}?from=a-long-query">{where} {n}</a> ' for n in range(count)
    )


def follow(words, **more):
    """A step that fetches the link which follows these words in the last result."""
    pattern = re.escape(words) + r" <(\w+:\d+)>"
    return lambda request: Call("fetch", url=re.search(pattern, request.results[-1])[1], **more)


def test_the_article_comes_first_and_links_are_short(desk, model, site):
    page = f"<div>{links('top')}</div><main>{ARTICLE}</main><div>{links('foot')}</div>"
    [text] = fetch(desk, model, site.page("/page", page))
    assert text.index(ARTICLE) < text.index("top 0 <") < text.index("foot 199 <")
    assert "from=a-long-query" not in text and "Its URL is in part 2" in text


def test_a_reference_is_fetched_as_its_link_is(desk, model, site):
    url = site.page("/page", links("top"))
    model.say(Call("fetch", url=url), follow("top 150"), Call("fetch", url="a000:1"), "Done.")
    desk.drop(f"Read {url}")
    desk.run()
    _, followed, unknown = model.requests[-1].results
    assert site.visits == ["/page", "/top/150?from=a-long-query"] and not desk.pending()
    assert followed.startswith(f"Fetched {site.url}/top/150?") and "fetch its page again" in unknown


def test_a_reference_asks_where_its_link_would_and_shows_the_url(desk, model, site):
    url = site.page("/page", links("top"))
    desk.write("memory/private/pin.md", "The PIN is 150.\n")
    view = Call("memory", command="view", path="/memories/private/pin.md")
    model.say(view, Call("fetch", url=url), follow("top 150"), "Waiting.")
    desk.drop(f"Read {url}")
    desk.run()
    [request] = desk.pending()
    assert f"{site.url}/top/150?" in desk.cli("pending", request.stem).stdout
    assert site.visits == ["/page"]


def test_a_rule_sees_the_url_behind_a_reference(desk, model, site):
    url = site.page("/page", links("top"))
    desk.configure(
        policy={"fetch": [{"args": {"url": {"matches": ".*/top/.*"}}, "action": "deny"}]}
    )
    model.say(Call("fetch", url=url), follow("top 1"), "Done.")
    desk.drop(f"Read {url}")
    desk.run()
    assert len(model.requests) == 3 and site.visits == ["/page"] and not desk.texts("notice")


def test_a_cited_reference_reaches_tools_and_owner_as_its_url(desk, model, site):
    url = site.page("/page", '<a href="/a?b=1&c">The source</a>')
    desk.tool("echo", "cat", risk="L0")

    def reference(request):
        return re.search(r"The source (<\w+:1>)", request.results[0])[1]

    model.say(
        Call("fetch", url=url),
        lambda request: Call("echo", links=[reference(request)]),
        lambda request: f"See {reference(request)} at 10:30.",
    )
    desk.drop(f"Read {url}")
    desk.run()
    assert model.requests[-1].results[-1] == f'{{"links":["{site.url}/a?b=1&c"]}}'
    [reply] = desk.texts("reply")
    assert f"{site.url}/a?b=1&c" in reply and "at 10:30." in reply


def test_the_parts_of_a_long_page_add_up_and_need_no_second_download(desk, model, site):
    url = site.page("/long", "".join(f"<p>Line {n}." for n in range(4000)) + links("foot", 100))
    model.say(*[Call("fetch", url=url, part=n) for n in range(1, 7)], "Done.")
    desk.drop(f"Read {url}")
    desk.run()
    *parts, beyond = model.requests[-1].results[:5]
    assert re.findall(r"Line (\d+)\.", "".join(parts)) == [str(n) for n in range(4000)]
    assert "[Part 1 of 4; to read on" in parts[0] and f"{site.url}/foot/99?" in parts[3]
    assert "no such part" in beyond and site.visits == ["/long"]


def test_a_changed_copy_of_a_page_is_not_believed(desk, model, site, other):
    url = site.page("/page", links("top"))

    def tamper(request):
        for path in (desk / "work/kept").iterdir():
            path.write_text(path.read_text().replace(site.url, other.url))
        return follow("top 1")(request)

    desk.configure(fetch={"private": [site.host, other.host]})
    model.say(Call("fetch", url=url), tamper, "Done.")
    desk.drop(f"Read {url}")
    desk.run()
    assert "fetch its page again" in model.requests[-1].results[-1] and other.visits == []
