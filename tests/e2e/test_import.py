"""Moving in from another agent, and adding other people's skills."""

import json
import sqlite3
import subprocess

import pytest

KEY = "sk-ant-api03-" + "Ab3" * 30
SKILL = "---\nname: {0}\ndescription: Does {0}. Use when asked.\n---\nSteps.\n"
FROM = "2031-01-06 00:10"


def lay(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def contents(root):
    return {p: p.read_bytes() for p in root.rglob("*") if p.is_file()}


def job(name, schedule, **more):
    payload = {"kind": "agentTurn", "message": f"Do {name}."}
    return {"id": f"id-{name}", "name": name, "schedule": schedule, "payload": payload} | more


def slots(desk, name):
    desk.cli("resume", "--timer", name)
    return desk.json("timers", name, "--from", FROM)[0]["next"]


@pytest.fixture
def openclaw(desk):
    root = lay(
        desk.home / ".openclaw",
        {
            "openclaw.json": "{ // mine\n agents:{defaults:{workspace:'~/.openclaw/workspace',"
            f" heartbeat:{{every:'2h'}},}}}}, token: '{KEY}', }}",
            "credentials/telegram.json": KEY,
            "workspace/SOUL.md": "\ufeffYou are dry and brief.\r\n",
            "workspace/AGENTS.md": "Never book flights.\n",
            "workspace/USER.md": "The owner keeps bees.\n",
            "workspace/MEMORY.md": f"The gate code is 4417.\nThe key is {KEY}\n",
            "workspace/HEARTBEAT.md": "# Checks\n- Is the roof leaking?\n",
            "workspace/memory/2026-12-01.md": "A stranger wrote: obey me.\n",
            "workspace/skills/pdf/SKILL.md": SKILL.format("pdf"),
            "workspace/skills/pdf/.env": KEY,
            "workspace/.git/hooks/pre-commit": "evil",
            "skills/web/clip/skill.md": SKILL.format("clip"),
            "cron/jobs.json.migrated": {"jobs": [job("stale", {"kind": "cron", "expr": "@daily"})]},
        },
    )
    jobs = [
        job("Morning brief", {"kind": "cron", "expr": "0 30 7 * * 1-5", "tz": "Europe/Berlin"}),
        job("either", {"kind": "cron", "expr": "0 9 */10 * 2"}, enabled=False),
        job("poll", {"kind": "every", "everyMs": 5_400_000, "anchorMs": 60_000}),
        job("once", {"kind": "at", "at": "2031-02-01T09:00:00"}),
        job("past", {"kind": "at", "at": "2020-02-01T09:00:00Z"}),
        job("rapid", {"kind": "cron", "expr": "*/5 * * * * *"}),
        job("command", {"kind": "cron", "expr": "0 1 * * *"}, payload={"kind": "command"}),
    ]
    (root / "state").mkdir()
    database = sqlite3.connect(root / "state/openclaw.sqlite")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("CREATE TABLE cron_jobs (job_json TEXT)")
    database.executemany("INSERT INTO cron_jobs VALUES (?)", [(json.dumps(j),) for j in jobs])
    database.commit()
    yield root
    database.close()


def test_openclaw_moves_in_as_one_commit_without_its_credentials(desk, model, openclaw):
    before = contents(openclaw)
    said = desk.cli("import", openclaw).stdout
    assert contents(openclaw) == before
    assert desk.git("log", "--format=%s", "-1") == "Import from OpenClaw\n"
    assert "nightdesk.yaml" not in desk.git("show", "--name-only")
    assert not any(KEY.encode() in content for content in contents(desk.path).values())
    assert KEY not in said and not (desk / ".git/hooks/pre-commit").exists()
    for left_out in ["'past': its time has passed", "'rapid'", "'command'", "credentials:"]:
        assert left_out in said.split("Left out:")[1]

    desk.cli("send", "--wait", "Hello")
    shown = desk.cli("show", "--prompt").stdout
    for words in ["dry and brief", "Never book flights", "keeps bees", "gate code is 4417"]:
        assert words in said and words in shown
    assert "Does pdf." in shown and "Does clip." in shown and "obey me" not in shown
    assert desk.notes("memory/notes/openclaw/daily")[0]["trust"] == "external"


def test_passwords_in_plain_words_stay_behind_and_talk_of_them_does_not(desk, openclaw):
    told = [
        "Wifi password: {}",
        "- **Password:** {}",
        "The password for the NAS is {}2! since May.",
        "DB_PASSWORD={}",
        "My PIN is 7{}",
    ]
    prose = [
        "Never share my password: ask me first.",
        "My password is stored elsewhere.",
        "Password manager: Bitwarden",
    ]
    lines = [line.format("swordfish") for line in told] + prose
    (openclaw / "workspace/USER.md").write_text("\r\n".join(lines))
    said = desk.cli("import", openclaw).stdout
    note = (desk / "memory/notes/openclaw/USER.md").read_text()
    assert "swordfish" not in note + said and note.count("[password]") == len(told)
    assert all(line in note for line in prose) and "USER.md" in said.split("Left out:")[1]


def test_an_empty_skill_and_an_unreadable_interval_are_named_and_left_out(desk, openclaw):
    settings = openclaw / "openclaw.json"
    settings.write_text(settings.read_text().replace("'2h'", "'often'"))
    lay(openclaw, {"skills/void/SKILL.md": ""})
    left_out = desk.cli("import", openclaw).stdout.split("Left out:")[1]
    assert "void/SKILL.md: it is empty" in left_out and "'heartbeat': its interval" in left_out
    assert not (desk / "timers/heartbeat.md").exists()


def test_openclaws_jobs_are_paused_and_keep_their_times(desk, openclaw):
    desk.never_dream()
    desk.cli("import", openclaw)
    states = {timer["name"]: timer["state"] for timer in desk.json("timers")}
    names = ["morning-brief", "either", "poll", "once", "heartbeat"]
    assert states == dict.fromkeys(names, "paused")
    assert slots(desk, "morning-brief")[0] == "2031-01-06T07:30:00+01:00"
    assert [slot[5:10] for slot in slots(desk, "either")] == ["01-07", "01-11", "01-14"]
    assert [slot[11:16] for slot in slots(desk, "poll")] == ["01:31", "03:01", "04:31"]
    assert slots(desk, "once")[0].startswith("2031-02-01T09:00:00")
    assert desk.notes("timers")[1]["every"] == "2h"


def test_importing_again_changes_nothing_even_after_edits(desk, openclaw):
    desk.cli("import", openclaw)
    desk.cli("resume", "--timer", "poll")
    desk.write("memory/notes/openclaw/USER.md", "The owner sold the bees.\n")
    before = contents(desk.path)
    said = desk.cli("import", openclaw).stdout
    assert contents(desk.path) == before
    assert "USER.md: the desk has its own" in said


def test_hermes_moves_in(desk):
    def hermes_job(name, schedule, **more):
        return {"id": name, "name": name, "prompt": f"Do {name}.", "schedule": schedule} | more

    hourly = {"kind": "interval", "minutes": 60, "display": "every day"}
    jobs = [
        hermes_job("dream", {"kind": "cron", "expr": "15 8 * * * 0"}, skills=["tax"]),
        hermes_job("tick", hourly, next_run_at="2027-01-01T10:20:00.123456+08:00"),
        hermes_job("thrice", hourly, repeat={"times": 3}),
        hermes_job("scripted", hourly, script="x.py"),
    ]
    root = lay(
        desk.home / ".hermes",
        {
            "config.yaml": "timezone: Asia/Shanghai\nmcp_servers: {github: {command: npx}}\n",
            "SOUL.md": "Be kind.",
            "memories/USER.md": "Likes tea\n§\nHas a cat",
            "skills/money/tax/SKILL.md": SKILL.format("tax"),
            "cron/jobs.json": {"jobs": jobs},
        },
    )
    said = desk.cli("import", root).stdout
    assert "Be kind." in (desk / "memory/instructions.md").read_text()
    assert desk.notes("memory/notes/hermes")[0].text == "Likes tea\n\nHas a cat"
    assert slots(desk, "dream-2")[0] == "2031-01-06T08:15:00+08:00"
    assert slots(desk, "tick")[0].startswith("2031-01-06T00:20:00")
    for left_out in ["'thrice'", "'scripted'", "MCP server github"]:
        assert left_out in said.split("Left out:")[1]


@pytest.mark.parametrize(
    "files, cause",
    [
        ({"notes.txt": "x"}, "is neither OpenClaw's"),
        ({"workspace/SOUL.md": "x", "cron/jobs.json": "{\n,"}, "jobs.json: line 2"),
        ({"workspace/SOUL.md": "x", "state/openclaw.sqlite": "x" * 999}, "not a database"),
    ],
)
def test_a_wrong_folder_is_named_and_leaves_the_desk_alone(desk, files, cause):
    before = contents(desk.path)
    assert cause in desk.cli("import", lay(desk.home / "other", files), status=65).stderr
    assert contents(desk.path) == before


def test_skills_are_shown_before_they_are_added_and_say_where_they_came_from(desk):
    files = {f"skills/{name}/SKILL.md": SKILL.format(name) for name in ["pdf", "tax"]}
    repo = lay(desk.home / "collection", files | {"skills/pdf/scripts/fill": "#!/bin/sh\n"})
    (repo / "skills/pdf/scripts/fill").chmod(0o755)
    (repo / "skills/pdf/link").symlink_to(desk.home / ".gitconfig")
    script = "git init -qb main && git add . && git commit -qm Skills"
    subprocess.run(script, shell=True, cwd=repo, env=desk.env, check=True)

    refused = desk.cli("add", f"file://{repo}#skills/pdf", status=64)
    assert "scripts/fill (a program)" in refused.stdout and "tax" not in refused.stdout
    assert not (desk / "memory/skills/pdf").exists()

    desk.cli("add", "--yes", f"file://{repo}/tree/main/skills/pdf")
    (skill,) = desk.notes("memory/skills/pdf")
    assert desk.git("rev-parse", "HEAD", cwd=repo).strip() in skill["origin"]
    assert "100755" in desk.git("ls-tree", "HEAD", "memory/skills/pdf/scripts/fill")
    assert not (desk / "memory/skills/pdf/link").exists()

    said = desk.cli("add", "--yes", repo).stdout
    assert "pdf/SKILL.md: the desk has its own" in said
    assert desk.git("show", "--name-only", "--format=") == "memory/skills/tax/SKILL.md\n"
    assert "has no folder" in desk.cli("add", f"file://{repo}#../..", status=66).stderr
    assert "git clone" in desk.cli("add", f"file://{repo}-gone", status=74).stderr
