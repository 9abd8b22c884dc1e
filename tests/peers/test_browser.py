"""The page in Chromium. Needs tests/peers/install-web.

Screenshots are left in build/peers/web/shots/; man/page.png is made of two of them.
"""

import importlib
import random
import shutil
import struct
import zlib
from datetime import UTC, datetime, timedelta

import pytest
from gated import ask_to_publish, published
from harness import SOURCE, until
from receivers import Receiver
from scripted import Call, Reply

from web import Site

PEER = SOURCE / "build/peers/web"
SIZES = {"phone": (375, 740), "desktop": (1120, 800)}
VIEWS = {
    "home": "",
    "chat": "thread?name=main",
    "thread": "thread?name=alerts:db-2",
    "timers": "timers",
    "note": "memory?path=memory/notes/servers.md",
    "memory": "memory",
}


@pytest.fixture(scope="module")
def browser():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(next(PEER.glob("lib/*/site-packages")))
        with importlib.import_module("playwright.sync_api").sync_playwright() as playwright:
            yield playwright.chromium.launch(
                executable_path=shutil.which("chromium"),
                args=[
                    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                    "--use-fake-device-for-media-stream",
                    "--use-fake-ui-for-media-stream",
                ],
            )


@pytest.fixture
def visit(desk, browser):
    """Opens the owner's link. A broken policy or script fails the test."""
    pages, complaints = [], []

    def open_link(**options):
        page = browser.new_page(**options)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(link)
        pages.append(page)
        return page

    Site(desk)
    link = desk.cli("page").stdout.strip()
    yield open_link
    for page in pages:
        page.context.close()
    assert complaints == []


@pytest.mark.parametrize("script", [True, False])
def test_owner_approves_and_answers_with_buttons(desk, model, visit, script):
    desk.start()
    ask_to_publish(desk, Call("publish", title="<b>Hello</b>"))
    page = visit(java_script_enabled=script)
    assert "token" not in page.url and "<b>Hello</b>" in page.inner_text(".arguments")
    model.say(Call("ask", question="Which colour?"))
    page.get_by_role("button", name="Approve").click()
    page.get_by_text("Approved.", exact=True).wait_for()
    assert until(lambda: published(desk)) == [{"title": "<b>Hello</b>"}]

    until(lambda: [request for request in desk.json("pending") if request["kind"] == "question"])
    page.reload()
    page.get_by_label("Your answer").fill("Teal, please.")
    page.get_by_role("button", name="Answer").click()
    until(lambda: "Teal, please." in model.requests[-1].text)


def test_answer_appears_by_itself_but_a_new_card_moves_nothing(desk, model, visit):
    desk.start()
    page = visit()
    desk.cli("pause")
    model.say("It is sunny.")
    page.get_by_label("Write to the desk").fill("How is the weather?")
    page.get_by_role("button", name="Send").click()
    page.locator("#log").get_by_text("queued").wait_for()
    desk.cli("resume")
    page.get_by_text("It is sunny.").wait_for()

    page.get_by_role("link", name="nightdesk").click()
    page.get_by_text("Nothing needs your decision.").wait_for()
    ask_to_publish(desk)
    page.get_by_text("Something has changed").wait_for()
    assert page.locator(".request").count() == 0
    page.get_by_text("Something has changed").click()
    page.get_by_role("button", name="Reject").click()
    until(lambda: not desk.pending())
    assert published(desk) == []


def bar_chart(heights):
    """A PNG."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    def pixel(x, y):
        filled = x % 60 > 12 and 110 - y < heights[x // 60]
        return b"\x3d\x47\xb8" if filled else b"\xf5\xf4\xf0"

    width = 60 * len(heights)
    rows = b"".join(b"\0" + b"".join(pixel(x, y) for x in range(width)) for y in range(110))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 110, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize("script", [True, False])
def test_a_file_goes_up_and_another_comes_down(desk, model, visit, script):
    desk.start()
    page = visit(java_script_enabled=script)
    evil = "<script>document.title = 'ran'</script>"
    model.say(
        Call("shell", command=f'echo "{evil}" >a.html'),
        Call("send", text="Here.", files=["a.html"]),
    )
    picture = bar_chart([40, 90])
    page.get_by_label("Files").set_input_files(
        {"name": "Größe.png", "mimeType": "image/png", "buffer": picture}
    )
    page.get_by_role("button", name="Send").click()
    until(desk.texts)
    assert model.requests[0].media == [("image/png", picture)]
    page.reload()
    assert page.locator(".mine img").evaluate("image => image.naturalWidth") == 120
    with page.expect_download() as download:
        page.get_by_role("link", name="a.html").click()
    assert download.value.suggested_filename == "a.html" and page.title() == "nightdesk"


def test_stop_ends_a_run_and_what_is_being_typed_stays(desk, model, visit):
    desk.start()
    page = visit()
    model.say(Call("shell", command="touch began; sleep 600"))
    page.get_by_label("Write to the desk").fill("Go on for ever")
    page.keyboard.press("Enter")
    until((desk / "work/threads/main/began").exists)
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("Stopped. The conversation is kept.").wait_for()
    page.get_by_label("Write to the desk").fill("Half a thou")
    model.say("Something else.")
    desk.drop("And now?")
    page.get_by_text("Something else.").wait_for()
    assert page.evaluate("document.activeElement.value") == "Half a thou"


def test_a_voice_note_is_recorded_and_shown_as_the_owners_words(desk, model, visit):
    with Receiver() as ears:
        ears.otherwise = lambda post: (200, {"text": "Buy milk."})
        desk.configure(transcription={"url": ears.url})
        desk.start()
        page = visit()
        page.get_by_role("button", name="Record").click()
        page.get_by_role("button", name="Finish and send").click(delay=500)
        page.locator(".mine").get_by_text("Buy milk.").wait_for()
        assert ears.taken[0].form["file"].bytes.startswith(b"\x1a\x45\xdf\xa3")


def live_a_month(desk, model):
    """Give the desk the history of one that is in use."""
    chance = random.Random(3)
    morning = datetime.now(UTC).replace(hour=8, minute=12)

    def happen(minutes, text, *replies, **front):
        desk.travel((morning + timedelta(minutes=minutes)).isoformat())
        tokens = (chance.randint(20_000, 90_000), chance.randint(2_000, 40_000))
        model.say(*(Reply(reply, usage=tokens) for reply in replies))
        desk.drop(text, **front)
        desk.run()

    chores = ("logs", "invoices", "dependencies")
    desk.never_dream()
    desk.configure(limits={"thread_usd": 50, "thread_tokens": 10**7})
    desk.configure(
        model=desk.config["model"] | {"price": {"input": 3, "output": 15}, "window": 10**6}
    )
    desk.tool("open_ticket", "echo OPS-412")
    for day in range(-29, 0):
        happen(day * 1440, "Look it over.", Call("silent"), kind="event", thread=chores[day % 3])
    happen(-50, "Check the backups.", Call("silent"), kind="event", thread="backups")
    happen(
        -25,
        "Tell me when the release build ends.",
        Call("wait", key="ci:build-2041"),
        thread="release-2.4",
    )
    happen(
        -9,
        "When does the shop's certificate run out?",
        "On 14 February. I will remind you a week before.",
    )
    desk.write("work/threads/main/sales.png", bar_chart([35, 52, 48, 70, 96]))
    sales = (
        "Sales are **up 37%** on last week.\n\n| Day | Orders | Takings |\n|---|--:|--:|\n"
        "| Thursday | 70 | €2,140 |\n| Friday | 96 | €3,015 |\n\n"
        "- `SKU-114` sold out\n- The rest is in [the report](https://shop.example/r/41)"
    )
    happen(
        -6, "How did the week go?", Call("send", text=sales, files=["sales.png"]), Call("silent")
    )
    for backup in ("at night", "at 02:00, to the NAS"):
        desk.write(
            "memory/notes/servers.md", f"db-2 is the main database.\nBackups run {backup}.\n"
        )
        desk.run()
    news = (
        "The disk of db-2 is at 91% and grows by 2% a day. Old WAL archives take up 140 GB of it."
    )
    ticket = Call(
        "open_ticket",
        project="OPS",
        title="db-2: disk full in about 4 days",
        body="WAL archives have not been pruned since Tuesday.\nThe cleanup job keeps failing.",
    )
    model.say(Reply("This needs someone with access to the host.", Call("send", text=news), ticket))
    happen(
        0,
        "DiskFilling is firing for db-2: 91% used.",
        kind="event",
        thread="alerts:db-2",
        trust="external",
    )
    desk.write("timers/morning-digest.md", "---\ncron: 0 7 * * *\n---\nSum up the night.\n")
    desk.write("timers/check-backups.md", "---\nevery: 6h\n---\nCheck the backups.\n")


def test_page_fits_every_screen_in_light_and_dark(desk, model, visit):
    live_a_month(desk, model)
    desk.start()
    until(lambda: desk.git("log", "--grep=alerts:db-2"))
    backgrounds = set()
    for device, (width, height) in SIZES.items():
        for scheme in ("light", "dark"):
            page = visit(viewport={"width": width, "height": height}, color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.locator(".chart rect").count() == 30
            assert page.locator(".request").count() == 1 and not page.locator(".problem").count()
            home = page.url
            for view, path in VIEWS.items():
                page.goto(home + path)
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                page.evaluate("scrollTo(0, 0)")
                page.screenshot(path=PEER / f"shots/{view}-{device}-{scheme}.png", full_page=True)
    assert len(backgrounds) == 2
