"""What a new user meets at a terminal, and a script does not."""

import re
import threading

import pytest
from harness import until
from scripted import Call, Fail
from terminal import Terminal


@pytest.mark.parametrize("folder", ["desk", "Ann's desk"])
def test_the_lines_that_init_prints_lead_through_a_first_approval(bare, model, folder):
    said = bare.cli("init", folder).stdout
    assert (" -d " in said) == (folder != "desk")
    model.say(Call("pin", text="Bins go out"), "It is on the board.")
    shown = Terminal(bare, "\n".join(re.findall(r"^  (.*)", said, re.MULTILINE))).finish()
    assert "Allow pin?" in shown and "It is on the board." in shown
    assert "Bins go out" in (bare.home / folder / "work/board.jsonl").read_text()


def test_colour_is_for_a_terminal_that_wants_it(desk):
    assert "\033[1m" in Terminal(desk, "nightdesk status").finish()
    assert "\033" not in Terminal(desk, "nightdesk status | cat").finish()
    assert "\033" not in Terminal(desk, "nightdesk status", NO_COLOR="1").finish()
    assert "\033" not in Terminal(desk, "nightdesk status", TERM="dumb").finish()


@pytest.mark.parametrize(
    "command, doing",
    [("doctor", "checking: model"), ("send --wait Hi", "the answer"), ("run --once", "working")],
)
def test_long_work_shows_that_it_goes_on_and_leaves_no_trace(desk, model, command, doing):
    seen = threading.Event()
    model.say(lambda request: seen.wait() and "ok")
    desk.drop("Hello")
    terminal = Terminal(desk, f"nightdesk {command}", NO_COLOR="1")
    until(lambda: doing in terminal.shown)
    seen.set()
    assert re.match(r"\.\.\. \d+s\033\[K\r\033\[K", terminal.finish().rpartition(doing)[2])


def test_a_person_is_told_when_no_daemon_will_act_on_a_decision(desk, model):
    model.say(Call("pin", text="one"), Call("pin", text="two"))
    for thread in "ab":
        desk.cli("send", "--wait", "--thread", thread, "Pin it")
    one, two = desk.pending()
    assert "nightdesk run --once" in Terminal(desk, f"nightdesk approve {one.stem}").finish()
    assert desk.cli("approve", two.stem).stderr == ""


@pytest.mark.parametrize(
    "mistake, status, advice",
    [
        ("approve", 64, "example: nightdesk approve"),
        ("--json status", 64, "a command comes before --json"),
        ("version", 64, "--version"),
        ("start", 64, "did you mean 'run'"),
        ("secret rm NONE", 66, "'nightdesk secret' lists them"),
        ("confirm none.md", 66, "nightdesk search"),
        ("page --revoke", 66, "has no link"),
        ("tool pin", 65, '"required":["text"]'),
        ("tool pin hello", 65, "as in '{"),
    ],
)
def test_a_mistake_says_what_to_do(desk, mistake, status, advice):
    assert advice in desk.cli(*mistake.split(), status=status).stderr


def test_a_desk_without_a_model_is_named_in_what_to_run_again(bare):
    bare.env["OLLAMA_HOST"] = bare.model.url + "/nothing"
    assert "'nightdesk -d ~/other init' again" in bare.cli("init", "other").stdout


def test_help_takes_a_command(bare):
    assert bare.cli("help", "doctor").stdout == bare.cli("doctor", "--help").stdout


def test_send_and_run_say_what_comes_next_only_to_a_person(desk):
    assert "nightdesk run --once" in Terminal(desk, "nightdesk send Hello").finish()
    assert "1 unread" in Terminal(desk, "nightdesk run --once").finish()
    assert desk.cli("send", "Hello").stderr == desk.run().stdout == ""


def test_send_tells_of_a_failure_once(desk, model):
    model.otherwise = Fail(400, "no good")
    done = desk.cli("send", "--wait", "Hello", status=69)
    assert (done.stdout + done.stderr).count("no good") == 1


def test_send_says_why_no_daemon_could_start(desk):
    desk.write("nightdesk.yaml", "modle: {}")
    assert "did you mean 'model'" in desk.cli("send", "--wait", "Hello", status=78).stderr


def test_when_send_returns_its_request_is_there_and_its_message_read(desk, model):
    desk.start()
    for turn in range(20):
        model.say(Call("pin", text=str(turn)))
        desk.cli("send", "--wait", "--thread", turn, "Pin it")
        assert len(desk.pending()) == turn + 1
    desk.stop()
    assert desk.messages() == []
