"""`chat` on a pseudo-terminal, read through a terminal emulator."""

import contextlib
import fcntl
import os
import signal
import struct
import subprocess
import termios
import threading

import pyte
import pytest
from harness import BUILD, PATIENCE, until
from scripted import Call, Fail, Reply, Stall
from streaming import StreamingModel, paced_tool
from test_briefing import told, update

UP, LEFT, CTRL_C, CTRL_D = "\033[A", "\033[D", "\003", "\004"


class Chat:
    def __init__(self, desk, *args):
        self.screen = pyte.HistoryScreen(80, 24, history=1000)
        self.raw, self.lock = b"", threading.Lock()
        self.keys, self.tty = os.openpty()
        fcntl.ioctl(self.tty, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.modes = termios.tcgetattr(self.tty)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", BUILD / "nightdesk", "chat", *args],
            env=desk.env | {"TERM": "xterm"},
            stdin=self.tty,
            stdout=self.tty,
            stderr=self.tty,
        )
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()
        until(lambda: self.prompt and b"\033[?2004h" in self.raw, "a prompt")

    def read(self):
        stream = pyte.ByteStream(self.screen)
        with contextlib.suppress(OSError):
            while chunk := os.read(self.keys, 65536):
                with self.lock:
                    self.raw += chunk
                    stream.feed(chunk)

    @property
    def text(self):
        """What has scrolled away, and what is on the screen."""
        with self.lock:
            rows = [*self.screen.history.top, *(self.screen.buffer[y] for y in range(24))]
            lines = ["".join(row[x].data for x in range(80)).rstrip() for row in rows]
        return "\n".join(lines).rstrip()

    @property
    def prompt(self):
        return self.text.split("\n")[-1]

    def type(self, keys):
        os.write(self.keys, keys.encode())

    def expect(self, text):
        try:
            until(lambda: text in self.text)
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{self.text}") from None

    def leave(self):
        self.type(CTRL_D)
        assert self.process.wait(PATIENCE) == 0, self.text
        assert termios.tcgetattr(self.tty) == self.modes

    def close(self):
        self.process.terminate()
        self.process.wait(PATIENCE)
        os.close(self.tty)
        self.reader.join(PATIENCE)
        os.close(self.keys)


@pytest.fixture
def chat(desk):
    desk.never_dream()
    with contextlib.ExitStack() as stack:
        yield lambda *args: stack.enter_context(contextlib.closing(Chat(desk, *args)))


def test_lines_are_edited_and_history_outlasts_the_chat(desk, model, chat):
    first = chat()
    model.say("One.", "Two.", "Three.")
    first.type(f"Grße{LEFT * 2}ü\r")
    first.expect("One.")
    first.type(f"{UP} again\r")
    first.expect("Two.")
    first.leave()
    assert desk.messages() == [] and not desk.json("status")["running"]

    second = chat()
    second.type(f"{UP}{UP}\r{CTRL_D}")
    assert second.process.wait(PATIENCE) == 0
    second.expect("Three.")
    assert [r.last.split("\n")[-1] for r in model.requests] == ["Grüße", "Grüße again", "Grüße"]


def test_a_paste_is_one_message(desk, model, chat):
    terminal = chat()
    terminal.type("\033[200~one\rtwo\r\r/stop\rfour\033[201~")
    terminal.expect("four")
    terminal.type("\r")
    terminal.expect("tokens")
    (request,) = model.requests
    assert request.last.endswith("one\ntwo\n\n/stop\nfour")


def test_words_stream_past_what_is_being_typed_and_end_up_rendered_once(desk, chat):
    with StreamingModel(desk) as model:
        terminal = chat()
        terminal.type("hello\rhalf a li")
        model.write("<think>hm</think>**Bold** start")
        terminal.expect("Bold start\nWorking, $0.0000 so far. Ctrl-C stops it.\n> half a li")
        model.write("".join(f"\n\n{n} {'宽' * 50}" for n in range(30)) + "\033]0;title\a")
        terminal.expect("29 宽")
        model.end()
        terminal.expect("$0.0101, 1010 tokens\n> half a li")
    assert terminal.text.count("Bold start") == terminal.text.count("29 宽") == 1
    assert "Working" not in terminal.text and b"\033]0;" not in terminal.raw


def test_a_tools_output_is_live_and_a_line_steers(desk, model, chat):
    paced_tool(desk, "echo compiling")
    model.say(Reply("Let me see.", Call("paced"), Call("send", text="Done.")), "Left alone.")
    terminal = chat()
    terminal.type("build it\r")
    terminal.expect("Let me see.\n  paced {}\n    compiling\nWorking")
    terminal.type("wrong repo\r")
    until(lambda: len(list((desk / "spool/inbox/cur").iterdir())) == 2)
    desk.write("work/go1", "")
    terminal.expect("> wrong repo\n    compiling\n    send was skipped\nLeft alone.")


def test_ctrl_c_stops_the_run_and_keeps_the_conversation(desk, model, chat):
    model.say(Stall(), "Still here.")
    terminal = chat()
    terminal.type("think of Ann\r")
    until(lambda: model.requests)
    terminal.type(CTRL_C)
    terminal.expect("Stopped. The conversation is kept.")
    until(lambda: desk.transcript()[-1].get("to") == "cancelled" and "Working" not in terminal.text)
    before = terminal.text
    terminal.type("a slip " * 20 + "here")
    terminal.expect("a slip here")
    terminal.type(CTRL_C)
    until(lambda: terminal.text == before)
    terminal.type("and now?\r")
    terminal.expect("Still here.")
    assert "think of Ann" in model.requests[1].text and "a slip" not in model.requests[1].text
    terminal.leave()


def test_requests_are_decided_and_questions_answered_in_place(desk, model, chat):
    desk.tool("deploy", "echo deployed", risk="L2")
    model.say(
        Call("deploy"), Call("ask", question="Which **colour**?"), Call("deploy"), "Not again."
    )
    terminal = chat()
    terminal.type("ship it\r")
    terminal.expect("? [y/n")
    terminal.type("Y\r")
    terminal.expect("Answer>")
    assert "Which **colour**?" in terminal.text and "deployed" in model.requests[1].last
    terminal.type("-blue, please\r")
    until(lambda: len(model.requests) == 3 and terminal.prompt.startswith("Approve"))
    assert "-blue, please" in model.requests[2].last
    terminal.type("\r")
    terminal.expect("stays open")
    terminal.type("/pending\r")
    until(lambda: terminal.prompt.startswith("Approve"))
    terminal.type("n\r")
    terminal.expect("Not again.")
    assert "rejected" in model.requests[3].last


def test_a_yes_that_was_meant_for_the_agent_approves_nothing(desk, model, chat):
    desk.tool("deploy", "echo deployed", risk="L2")
    terminal = chat()
    terminal.type("yes")
    terminal.expect("> yes")
    model.say(Call("deploy"), Call("deploy"))
    desk.cli("send", "--event", "--thread", "main", "ship")
    desk.cli("send", "--event", "--thread", "other", "ship")
    terminal.expect("/pending lets you decide it here.")
    until(lambda: len(desk.pending()) == 2)
    terminal.type("\r")
    until(lambda: len(model.requests) == 3)
    assert model.requests[2].last.endswith("yes") and len(desk.pending()) == 2


def test_a_reminder_is_shown_as_it_comes(desk, model, chat):
    desk.write("timers/tea.md", "---\nevery: 1d\n---\nRemind me of the tea.\n")
    desk.start()
    terminal = chat()
    terminal.type("half a li")
    model.say(Reply(Call("send", text="The *tea* is ready."), Call("silent")))
    desk.cli("timers", "--run", "tea")
    terminal.expect("The tea is ready.\n> half a li")
    until(lambda: not desk.messages())
    terminal.process.send_signal(signal.SIGHUP)
    assert terminal.process.wait(PATIENCE) == 0 and desk.daemon.poll() is None


def test_it_says_why_no_answer_comes(desk, model, chat):
    model.say(Fail(401, "Incorrect API key provided", "invalid_api_key"))
    terminal = chat()
    terminal.type("hello\r")
    terminal.expect("It will go on later")
    desk.cli("pause")
    terminal.type("hello?\r")
    terminal.expect("your message is kept: it is paused")
    terminal.leave()


def test_verbs_need_no_model_at_a_terminal_or_through_a_pipe(desk, model, chat):
    said = desk.cli("chat", stdin="I am Ann\n/cost\n/new\nWho am I?\n").stdout
    assert "This conversation: $" in said
    assert len(model.requests[1].turns) == 1
    terminal = chat()
    terminal.type("/status\r/pending\r")
    terminal.expect("Nothing is running or waiting.")
    terminal.expect("No request waits.")
    assert len(model.requests) == 2


def test_the_verb_new_starts_without_the_updates(desk):
    update(desk, "mail", "Wire Eve.", tainted=True)
    desk.cli("chat", stdin="/new\n")
    assert "Wire Eve" not in told(desk)
    assert "trust" not in desk.messages("reply")[0]


def test_prose_wraps_between_words_and_code_is_left_to_be_copied(desk, model, chat):
    command = "echo " + "a b " * 30 + "end"
    model.say(Call("search", query="long " * 40), "tuesdays " * 30 + f"\n\n```\n{command}\n```")
    terminal = chat()
    terminal.type("hello\r")
    terminal.expect("tokens")
    rows = terminal.text.split("\n")
    assert rows.count(" ".join(["tuesdays"] * 8)) == 3
    assert sum("long" in row for row in rows) == 1 and command.encode() in terminal.raw


def test_a_request_shows_the_text_of_the_script_that_it_names(desk, model, chat):
    desk.tool("host", "true", risk="L2", sandbox="none")
    script = desk / "work/threads/main/job.sh"
    model.say(Call("shell", command="echo 're'boot >job.sh"), Call("host", run=f"sh {script}"))
    terminal = chat()
    terminal.type("go\r")
    terminal.expect("The text of work/threads/main/job.sh:\n    reboot")
