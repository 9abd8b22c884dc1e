"""Live text on the page, in Chromium. Needs tests/peers/install-web."""

from harness import SOURCE
from streaming import StreamingModel
from test_browser import browser, visit  # noqa: F401


def test_words_appear_as_text_and_give_way_to_the_answer(desk, visit):  # noqa: F811
    with StreamingModel(desk) as model:
        desk.start()
        page = visit(viewport={"width": 375, "height": 500})
        page.goto(page.url + "thread?name=main")
        page.fill("textarea", "half a li")
        desk.cli("send", "hello")
        model.write("<img src=x> **Bold** words")
        page.wait_for_selector("#live :text('<img src=x> **Bold** words')")
        page.screenshot(path=SOURCE / "build/peers/web/shots/live.png")
        model.end()
        page.wait_for_selector("#live:empty", state="attached")
        page.wait_for_selector("strong:text('Bold'), b:text('Bold')")
    assert page.input_value("textarea") == "half a li"
