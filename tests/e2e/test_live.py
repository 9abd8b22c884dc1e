"""A thread's work is shown as it happens, and nothing depends on who looks."""

import contextlib
import json
import signal
import subprocess

import pytest
from harness import BUILD, PATIENCE, until
from scripted import Call
from streaming import StreamingModel, paced_tool

from web import Site, Visitor

SECRET = "hunter2-swordfish-9000"


class Viewer:
    def __init__(self, desk, *args):
        before = set(sockets(desk))
        self.path = desk.home / f"viewer{len(before)}"
        with self.path.open("w") as out:
            command = [BUILD / "nightdesk", "show", "--follow", *args]
            self.process = subprocess.Popen(command, env=desk.env, stdout=out)
        until(lambda: set(sockets(desk)) - before)

    @property
    def text(self):
        return self.path.read_text()

    def expect(self, text):
        until(lambda: text in self.text, repr(text))

    def close(self):
        self.process.kill()
        self.process.wait()


def sockets(desk):
    return list((desk / "spool/live").glob("[!.]*"))


@pytest.fixture
def follow(desk):
    with contextlib.ExitStack() as stack:
        yield lambda *args: stack.enter_context(contextlib.closing(Viewer(desk, *args)))


def test_words_are_shown_before_the_reply_ends_and_only_once(desk, follow, api):
    with StreamingModel(desk, api) as model:
        desk.start()
        viewer, other = follow(), follow("other")
        desk.cli("send", "hello")
        model.write("Grüß ")
        viewer.expect("model\n    Grüß ")
        model.write("dich\033[2J")
        viewer.expect("Grüß dich\\u001b[2J")
        model.end()
        viewer.expect("state completed")
    assert viewer.text.split("message reply")[0].count("Grüß") == 1
    assert "10 out; $0.0101" in viewer.text and "Grüß" not in other.text
    for each in viewer, other:
        each.process.send_signal(signal.SIGINT)
        assert each.process.wait(PATIENCE) == 0
    assert sockets(desk) == []


def test_a_secret_in_the_models_words_is_redacted_across_chunks(desk, follow):
    desk.write("secrets/TOKEN", SECRET)
    with StreamingModel(desk) as model:
        desk.start()
        viewer = follow()
        desk.cli("send", "hello")
        model.write("It is hunt")
        viewer.expect("It is ")
        for piece in [*SECRET[4:], ", hunting"]:
            model.write(piece)
        viewer.expect("It is [secret TOKEN], hunting")
        model.end()
        viewer.expect("state completed")
    assert "hunter" not in viewer.text


def test_a_viewer_who_comes_late_sees_the_output_and_no_part_of_a_secret(desk, model, follow):
    desk.write("secrets/TOKEN", SECRET)
    first = 'printf "key %.9s" "$T"; touch half'
    paced_tool(desk, first, 'echo "${T#?????????} read"; echo warning >&2', env={"T": "{TOKEN}"})
    model.say(Call("paced"))
    desk.start()
    desk.cli("send", "go")
    until((desk / "work/half").exists)
    viewer = follow()
    viewer.expect("output paced\n    key ")
    desk.write("work/go1", "")
    viewer.expect("[secret TOKEN] read")
    viewer.expect("warning")
    assert "call paced" in viewer.text and "result paced" not in viewer.text
    desk.write("work/go2", "")
    viewer.expect("state completed")
    assert "hunter" not in viewer.text and "swordfish" not in viewer.text


def test_a_stopped_viewer_holds_up_nothing_and_misses_no_record(desk, model, follow):
    desk.tool("flood", "seq 1500000", risk="L0")
    desk.start()
    viewer = follow()
    viewer.process.send_signal(signal.SIGSTOP)
    model.say(Call("flood"), "Counted.")
    assert desk.cli("send", "--wait", "count").stdout == "Counted.\n"
    viewer.process.send_signal(signal.SIGCONT)
    viewer.expect("state completed")
    assert "result flood" in viewer.text and "Counted." in viewer.text


def test_a_viewer_outlasts_daemons_and_a_dead_one_is_cleared_away(desk, follow):
    with StreamingModel(desk) as model:
        viewer = follow()
        follow().close()
        for word in ["first", "second"]:
            desk.start()
            desk.cli("send", "hello")
            model.write(word)
            viewer.expect(word)
            model.end()
            until(lambda word=word: word in desk.texts())
            desk.stop()
    assert len(sockets(desk)) == 1
    desk.cli("backup", desk.home / "copy.tar.zst")


def test_the_page_shows_live_text_to_the_owner_alone(desk):
    desk.write("secrets/TOKEN", SECRET)
    desk.configure(approvers={"alice": {"page": True}})
    site = Site(desk)
    with StreamingModel(desk) as model:
        desk.start()
        owner = Visitor(site)

        def live():
            return json.loads(owner.get("/live?name=main").text)

        desk.cli("send", "hello")
        model.write(f"{SECRET} and {SECRET[:9]}")
        assert until(lambda: live()["streams"]) == [{"text": "[secret TOKEN] and "}]
        assert 'id="live"' in owner.get("/thread?name=main").text
        assert site.get("/live").status == 401 and Visitor(site, "alice").get("/live").status == 403
        during = live()
        model.end()
        until(desk.texts)
        assert during["running"] and not live()["running"] and live()["size"] > during["size"]
