"""A timer's watch: wakes the model only with what has changed in a page or a feed."""

import itertools

import pytest
from harness import until
from scripted import Call
from test_fetch import Visit, site  # noqa: F401
from trusting import PIN, VIEW_PIN, decide, fetch, in_git, keep_pin, turn

SILENT = Call("silent")


@pytest.fixture
def slot(desk):
    """Run the next hourly slot. Returns what the model was last shown, if it was woken."""
    desk.never_dream()
    desk.travel("2030-03-04T01:10:00Z")
    hours = itertools.count(2)

    def run(*script):
        before = len(desk.model.requests)
        desk.model.say(*script)
        desk.travel(f"2030-03-04T{next(hours):02}:00:30Z")
        desk.run()
        return desk.model.requests[-1].text if len(desk.model.requests) > before else None

    return run


def serve(site, path, body="", **more):  # noqa: F811
    site.answers.pop(path, None)
    return site.page(path, body, **more)


def watch(desk, *urls, more=""):
    listed = urls[0] if len(urls) == 1 else f"[{', '.join(urls)}]"
    desk.write("timers/shop.md", f"---\ncron: 0 * * * *\nwatch: {listed}\n{more}---\nTell me.\n")
    desk.run()


def shop(price, token=0):
    return f"""<html><script>var t={token}</script><h1>Shop</h1><p>Founded in Leeds.</p>
        <h2>Kettle</h2><p>Price: {price}</p><p><a href="/cart?s={token}">Cart</a></p></html>"""


def feed(*items):
    entries = "".join(
        f"<item><guid>{n}</guid><title>{title}</title><link>/post/{n}</link></item>"
        for n, title in items
    )
    return f'<rss version="2.0"><channel><title>Blog</title>{entries}</channel></rss>'


def hourly(*urls):
    return Call("schedule", cron="0 * * * *", text="Tell me.", watch=list(urls))


def test_forget_reaches_what_was_seen_and_that_is_no_news(desk, site, slot):  # noqa: F811
    words = "Ann Lee lives at the old mill by the weir."
    desk.write("memory/notes/ann.md", words + "\n")
    watch(desk, serve(site, "/shop", shop(30).replace("Founded in Leeds.", words)))
    desk.cli("forget", "--yes", "memory/notes/ann.md")
    (seen,) = (desk / "spool/watched").iterdir()
    assert "old mill" not in seen.read_text()
    serve(site, "/shop", shop(25).replace("Founded in Leeds.", words))
    news = slot(SILENT)
    assert "+ Price: 25" in news and "old mill" not in news


def test_only_a_change_in_the_text_wakes_the_model_and_only_once(desk, site, slot):  # noqa: F811
    watch(desk, serve(site, "/shop", shop(30)))
    serve(site, "/shop", shop(25, token=1))
    shown = slot(SILENT)
    assert "## Kettle\n- Price: 30\n+ Price: 25" in shown
    assert "Leeds" not in shown and "Cart" not in shown
    assert slot() is None
    serve(site, "/shop", shop(25, token=2))
    assert slot() is None
    assert "nothing that it watches had changed" in desk.cli("timers", "shop").stdout


def test_a_long_line_is_shown_only_around_its_change(desk, site, slot):  # noqa: F811
    text = "é" * 50000 + " stock: {} " + "ü" * 50000
    watch(desk, serve(site, "/api", text.format(0), Content_Type="text/plain"))
    serve(site, "/api", text.format(7), Content_Type="text/plain")
    shown = slot(SILENT)
    assert "stock: 7" in shown and shown.count("é") < 300


def test_a_feed_reports_new_entries_whose_links_may_be_followed(desk, site, slot):  # noqa: F811
    watch(desk, serve(site, "/feed", feed((1, "Apples"), (2, "Pears"))))
    serve(site, "/feed", feed((3, "Quinces"), (2, "Pears, revised")))
    shown = slot(fetch(f"{site.url}/post/3"), SILENT)
    assert "Quinces" in shown and "Pears" not in shown
    assert site.visits[-1] == "/post/3"
    for body in "<html>Back soon</html>", feed((1, "Apples"), (3, "Quinces")):
        serve(site, "/feed", body)
        assert slot() is None
    assert desk.texts() == []


def test_requests_are_conditional(desk, site, slot, monkeypatch):  # noqa: F811
    asked, get, date = [], Visit.do_GET, "Mon, 04 Mar 2030 00:00:00 GMT"
    monkeypatch.setattr(Visit, "do_GET", lambda self: (asked.append(self.headers), get(self)))
    watch(desk, serve(site, "/shop", shop(30), ETag='"v1"', Last_Modified=date))
    serve(site, "/shop", status=304)
    assert slot() is None and slot() is None
    conditions = [(h["If-None-Match"], h["If-Modified-Since"]) for h in asked]
    assert conditions == [(None, None), ('"v1"', date), ('"v1"', date)]
    assert desk.texts() == []


def test_a_source_that_stays_down_is_told_once_and_loses_no_change(desk, site, slot):  # noqa: F811
    watch(desk, serve(site, "/shop", shop(30)), serve(site, "/feed", feed()))
    serve(site, "/shop", status=503, Retry_After="600")
    assert slot() is None and desk.texts() == []
    serve(site, "/feed", feed((1, "Apples")))
    assert "Apples" in slot(SILENT)
    assert slot() is None
    (notice,) = desk.texts()
    assert "/shop" in notice and "HTTP 503" in notice
    serve(site, "/shop", shop(20))
    assert "+ Price: 20" in slot(SILENT)


def test_a_crash_during_a_look_loses_no_change(desk, site, slot):  # noqa: F811
    watch(desk, serve(site, "/shop", shop(30)), serve(site, "/slow", "Same."))
    serve(site, "/shop", shop(25))
    serve(site, "/slow", lambda _: (until(lambda: started), desk.kill(), died.append(1), "")[-1])
    started, died = [], []
    desk.travel("2030-03-04T02:00:10Z")
    started.append(desk.start())
    until(lambda: died)
    serve(site, "/slow", "Same.")
    assert "+ Price: 25" in slot(SILENT)
    assert slot() is None


def test_an_unlisted_private_address_is_not_fetched(desk, site, slot):  # noqa: F811
    desk.configure(fetch={"private": []})
    watch(desk, site.url)
    assert slot() is None and site.visits == []
    (notice,) = desk.texts()
    assert "fetch.private" in notice


def test_when_decides_before_anything_is_fetched(desk, site, slot):  # noqa: F811
    watch(desk, serve(site, "/shop", shop(30)), more="when: cat open\n")
    serve(site, "/shop", shop(25))
    assert slot() is None and len(site.visits) == 1
    desk.write("work/open", "We are open.")
    shown = slot(SILENT)
    assert "We are open." in shown and "+ Price: 25" in shown


def test_a_bad_url_is_named_with_its_line(desk, slot):
    watch(desk, "ftp://files.invalid/a")
    (notice,) = desk.texts()
    assert "timers/shop.md:3: watch: 'ftp://files.invalid/a' is not" in notice


def test_a_tainted_thread_asks_before_it_watches_a_url_of_its_own(desk, site, slot):  # noqa: F811
    page, other = serve(site, "/a", "Hello."), serve(site, "/shop", shop(30))
    (request,) = turn(desk, f"Read {page} now. Tell me.", fetch(page), hourly(other))
    assert "URL came neither from you" in request["reason"] and site.visits == ["/a"]
    decide(desk)
    serve(site, "/shop", shop(25))
    assert "+ Price: 25" in slot(SILENT)


def test_the_policy_for_fetch_holds_for_a_watch(desk, site, slot):  # noqa: F811
    desk.configure(policy={"fetch": "deny"})
    turn(desk, "Watch it.", hourly(site.url), "I may not.")
    assert "denies fetching" in desk.model.requests[-1].text
    assert desk.notes("timers") == [] and site.visits == []


def test_a_private_watch_stays_out_of_git_and_outlasts_a_new_time(desk, site, slot):  # noqa: F811
    keep_pin(desk)
    url = serve(site, f"/{PIN}", shop(30))
    assert turn(desk, "Watch my parcel.", VIEW_PIN, hourly(url), "Set.") == []
    (timer,) = desk.json("timers")
    turn(desk, "Less often.", Call("schedule", replace=timer["name"], every="40m"), "Done.")
    serve(site, f"/{PIN}", shop(25))
    assert "+ Price: 25" in slot(SILENT)
    assert PIN not in in_git(desk)


def test_what_was_seen_goes_when_its_page_is_no_longer_watched(desk, site):  # noqa: F811
    kettle, toaster = serve(site, "/kettle", shop(30)), serve(site, "/toaster", shop(45))
    watch(desk, kettle, toaster)
    assert len(list((desk / "spool/watched").iterdir())) == 2
    watch(desk, toaster)
    (seen,) = (desk / "spool/watched").iterdir()
    assert "Price: 45" in seen.read_text()
