"""The manual's examples work. test_manual.c checks those of the config."""

import re
import subprocess

from harness import BUILD, SOURCE
from scripted import Call

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "man").glob("*.md"))]


def test_the_examples_of_the_commands_page_run_as_written(desk, model):
    examples = (SOURCE / "man/nightdesk.1.md").read_text().split("# EXAMPLES")[1]
    script = "\n".join(re.findall(r"^    (.*)", examples, re.MULTILINE))
    model.say("Nothing.", "No.", Call("pin", text="Bins go out on Tuesday"), "Pinned.")
    env = desk.env | {"PATH": f"{BUILD}:{desk.env['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], env=env, stdin=subprocess.DEVNULL)
    assert b"Allow pin?" in printed and b"Approved" in printed
    assert desk.texts() == ["Pinned."]


def test_every_command_and_option_in_the_manual_exists(bare):
    used = {}
    for page in PAGES:
        examples = re.findall(r"^    .*|`nightdesk [^`]*`", page.read_text(), re.MULTILINE)
        for command, rest in re.findall(
            r"(?<![\w/.-])nightdesk ([a-z]+)\b([^|;&\n]*)", "\n".join(examples)
        ):
            used.setdefault(command, set()).update(
                re.findall(r"(?<!\S)--[a-z-]+", rest.split(" -- ")[0])
            )
    assert len(used) > 20
    for command, options in used.items():
        known = bare.cli(command, "--help").stdout
        assert [option for option in options if option not in known] == [], command


def test_every_page_that_is_named_exists_and_the_readme_lists_all():
    names = {page.name for page in PAGES[1:]}
    for page in PAGES:
        for name, section in re.findall(r"(nightdesk[\w.-]*)\((\d)\)", page.read_text()):
            assert f"{name}.{section}.md" in names, page.name
    assert [name for name in names if f"man/{name}" not in PAGES[0].read_text()] == []


def test_every_command_and_option_is_in_its_entry_or_a_page_that_this_names(bare):
    commands = (SOURCE / "man/nightdesk.1.md").read_text().split("# COMMANDS")[1]
    for command in re.findall(r"^  (\w+) ", bare.cli("--help").stdout, re.MULTILINE):
        entries = re.findall(rf"^(?:`.*)?`{command}`.*\n(?:\n?[: ] .*\n)+", commands, re.MULTILINE)
        assert entries, command
        text = "".join(entries)
        for name, section in re.findall(r"(nightdesk[\w.-]*)\((\d)\)", text):
            text += (SOURCE / f"man/{name}.{section}.md").read_text()
        documented = {"--help", "--desk", "--json", *re.findall(r"(?<![\w-])--?[\w-]+", text)}
        usage = bare.cli(command, "--help").stdout
        for spellings in re.findall(r"^  (?:(-\w), )?(--[a-z-]+)", usage, re.MULTILINE):
            assert documented.intersection(spellings), (command, spellings)


def test_every_built_in_tool_is_listed(desk, model):
    desk.cli("send", "--wait", "Hello")
    section = (SOURCE / "man/nightdesk-tools.5.md").read_text().split("# BUILT-IN TOOLS")[1]
    listed = re.findall(r"^\| `(\w+)`", section.split("\n# ")[0], re.MULTILINE)
    offered = set(model.requests[0].tools) - {tool.name for tool in (desk / "tools").iterdir()}
    assert set(listed) == offered | {"more_tools"}


def test_no_page_renders_with_its_markup_showing():
    for page in PAGES[1:]:
        html = subprocess.check_output(["lowdown", "--out-no-smarty", page], text=True)
        prose = re.sub(r"<code>.*?</code>", "code", html, flags=re.DOTALL)
        assert re.findall(r".*(?:^: |`|\*\*|\|-).*", prose, re.MULTILINE) == [], page.name
