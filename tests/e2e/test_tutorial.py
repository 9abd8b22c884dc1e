"""The tutorial's commands, and the README's loop, run as they are written."""

import re
import subprocess
import textwrap

from harness import BUILD, SOURCE, until
from receivers import Telegram
from scripted import Call

OWNER = 123456789
PIN = Call("pin", text="Bins go out on Tuesday")


def code_blocks(text):
    return [textwrap.dedent(block) for block in re.findall(r"(?:^    .*\n)+", text, re.MULTILINE)]


def shell(desk, script, typed=""):
    """What a script prints. The test starts the daemon itself, in place of systemd."""
    done = subprocess.run(
        ["sh", "-ec", f"systemctl() {{ :; }}; loginctl() {{ :; }}\n{script}"],
        env=desk.env | {"PATH": f"{BUILD}:{desk.env['PATH']}"},
        cwd=desk.home,
        input=typed,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, script + done.stdout
    return done.stdout


def test_the_tutorial_leads_from_init_to_a_brief_on_the_phone(bare, model):
    desk, blocks = bare, code_blocks((SOURCE / "man/nightdesk-tutorial.7.md").read_text())

    def follow(words, typed=""):
        assert words in blocks[0]
        return shell(desk, blocks.pop(0), typed)

    assert "Made a desk" in follow("init")

    note = Call(
        "memory",
        command="create",
        path="/memories/notes/dentist.md",
        file_text="My dentist is Dr Lee.",
    )
    model.say(note, "Noted.", "No disk is.", "Hello to you.")
    assert follow("Remember").splitlines() == ["Noted.", "No disk is."]
    assert "Hello to you." in follow("chat", typed="Hello\n")
    assert "dentist.md" in follow("grep")
    follow("instructions.md")

    model.say(PIN, "Pinned.")
    assert "Bins go out" in follow("pending")
    assert "Keep your answers short." in model.requests[-1].raw.decode()
    assert "Pinned." in follow("mv") and (desk / "work/board.jsonl").exists()
    follow("nightdesk new")

    model.say(Call("schedule", at="2h", name="plants", text="Water the plants."), "I will.")
    assert "plants" in follow("Remind")
    assert "trust: external" not in (desk / "timers/plants.md").read_text()

    with Telegram() as bot:
        follow("secret set", typed=bot.TOKEN + "\n")
        blocks[0] = blocks[0].replace("{token:", f'{{url: "{bot.url}", token:')
        follow("channels:")
        bot.say(OWNER, "Hi")
        assert f"Telegram user {OWNER} is not paired, and is ignored" in follow("run --once")
        follow("sed")

        desk.start()
        assert "systemctl --user enable --now nightdesk " in follow("--service")
        model.say("Here I am.", Call("send", text="Nothing is due today."))
        bot.say(OWNER, "Are you there?")
        until(lambda: bot.to(OWNER))
        follow("add brief")
        until(lambda: len(bot.to(OWNER)) > 1)
        assert [sent["text"] for sent in bot.to(OWNER)] == ["Here I am.", "Nothing is due today."]
        assert "T07:00" in desk.json("timers", "brief")[0]["next"][0]

        follow("backup")
        desk.stop()
    assert list(desk.home.glob("backups/*.tar.gz")) and blocks == []


def test_the_readmes_loop_prints_what_it_shows(bare, model):
    def words(text):
        """Without what differs from run to run: the request's id, and the time that it has left."""
        text = text.replace(re.search(r"Request (\w+):", text)[1], "ID")
        return re.sub(r"\b(23h 59m|24h|1d)\b", "", text).split()

    bare.cli("init")
    lines = code_blocks((SOURCE / "README.md").read_text().split("## The loop")[1])[0].splitlines()
    model.say(PIN, "Pinned.")
    printed = shell(bare, "\n".join(["cd desk", *(line[2:] for line in lines if line[0] == "$")]))
    assert words(printed) == words("\n".join(line for line in lines if line[0] != "$"))
