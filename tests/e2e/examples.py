"""Setting up an example desk the way its guide says to."""

import yaml


def edit_marked(desk, printed, *changes):
    """Make each (old, new) change on the lines that init or add has pointed to."""
    marked = [line.strip().split(":")[:2] for line in printed.splitlines() if "# CHANGE" in line]
    for old, new in changes:
        found = False
        for path, number in marked:
            lines = (desk / path).read_text().split("\n")
            found |= old in lines[int(number) - 1]
            lines[int(number) - 1] = lines[int(number) - 1].replace(old, new)
            (desk / path).write_text("\n".join(lines))
        assert found, f"no marked line has {old}"
    desk.config = yaml.safe_load((desk / "nightdesk.yaml").read_text())


def install(desk, name, *changes):
    edit_marked(desk, desk.cli("init", "--example", name).stdout, *changes)
    desk.never_dream()
    return desk


def stand_in(desk, name, script):
    """Put a shell script on the desk's PATH in place of a program."""
    folder = desk.home / "bin"
    if not folder.exists():
        folder.mkdir()
        desk.env["PATH"] = f"{folder}:{desk.env['PATH']}"
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
