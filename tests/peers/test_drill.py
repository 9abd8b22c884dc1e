"""scripts/drill, as its user runs it."""

import shutil
import subprocess

from harness import BUILD, SOURCE


def drill(build, *numbers):
    env = {"PATH": "/usr/bin:/bin", "NIGHTDESK_BUILD": str(build)}
    return subprocess.run(
        [SOURCE / "scripts/drill", *numbers], env=env, capture_output=True, text=True
    )


def test_the_drill_passes():
    done = drill(BUILD)
    assert [line[0] for line in done.stdout.splitlines()] == ["✓"] * 10, done.stdout
    assert done.returncode == 0


def test_the_drill_fails_where_the_sandbox_does_not_work(tmp_path):
    for program in ["nightdesk", "nightdeskd"]:
        shutil.copy(BUILD / program, tmp_path)
    shutil.copytree(BUILD / "share", tmp_path / "share")
    done = drill(tmp_path, "3", "5")
    assert [line[0] for line in done.stdout.splitlines() if line[0] != " "] == ["✗", "✓"]
    assert done.returncode == 1
