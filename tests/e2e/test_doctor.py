"""doctor finds what is wrong, and says what to do about it."""

import json
import shutil

import pytest
from gated import ask_to_publish
from harness import until
from scripted import Call, Fail

KEY = "sk-doctor-0123456789abcdef"


def findings(desk, *args, status):
    """By check, the texts and remedies of what is not well."""
    found = {}
    for finding in json.loads(desk.cli("doctor", "--json", *args, status=status).stdout):
        if finding["level"] != "ok":
            text = f"{finding['text']} -> {finding['remedy']}\n"
            found[finding["check"]] = found.get(finding["check"], "") + text
    return found


def test_a_sound_desk_passes_with_one_round_trip(desk, model, api):
    desk.start()
    lines = desk.cli("doctor").stdout.splitlines()
    assert {line.split()[0] for line in lines} == {"ok"}
    checks = "config model sandbox tools timers channels repository disk daemon threads"
    assert set(checks.split()) <= {line.split()[1] for line in lines}
    desk.cli("doctor", "--offline")
    assert [len(request.results) for request in model.requests] == [0, 1]
    assert {"shell", "memory", "pin"} <= set(model.requests[0].tools)
    assert desk.git("status", "--porcelain") == ""


def refuse_key(desk):
    desk.model.key = "another"
    desk.cli("secret", "set", "KEY", stdin=KEY)
    desk.model.say(Fail(401))
    desk.configure(model=desk.config["model"] | {"key": "KEY"})


def commit_secret(desk):
    shutil.rmtree(desk / "secrets/.git")
    desk.cli("secret", "set", "TOKEN", stdin=KEY)
    desk.git("add", "-f", "secrets/TOKEN")
    desk.git("commit", "-m", "Oops")


def paste_secret(desk):
    desk.cli("secret", "set", "TOKEN", stdin=KEY)
    desk.write("memory/instructions.md", f"Use {KEY}.\n")


def lose_object(desk):
    blob = desk.git("rev-parse", "HEAD:memory/instructions.md").strip()
    (desk / ".git/objects" / blob[:2] / blob[2:]).unlink()


def fail_channel(desk):
    desk.configure(channels={"pager": {"type": "command", "run": "exit 75"}})
    desk.drop("Hello.")
    desk.run()


def block_inbox(desk):
    (desk / "spool/inbox/tmp").rmdir()
    desk.write("spool/inbox/tmp", "")


HOST = {"127.0.0.1": {"header": "Authorization: Bearer {SHOP}"}}
HOOK = {"listen": "127.0.0.1:1", "webhooks": {"ci": {"scheme": "bearer", "secret": "HOOK"}}}
FAULTS = [
    ("config", 78, "did you mean", lambda d: d.configure(wrokers=2)),
    ("config", 77, "chmod 700", lambda d: d.path.chmod(0o755)),
    ("state", 65, "backup", lambda d: d.write("spool/state", "rubbish")),
    ("model", 69, "check its key", refuse_key),
    ("model", 69, "start its server", lambda d: d.model.say(Fail(503))),
    ("model", 78, "secret set K", lambda d: d.configure(model=d.config["model"] | {"key": "K"})),
    ("sandbox", 69, "bubblewrap", lambda d: d.configure(sandbox={"read": ["/no/such"]})),
    ("tools", 78, "tools/t/tool.md", lambda d: d.tool("t", "true", risk="L9")),
    ("tools", 78, "secret set SHOP", lambda d: d.tool("t", "true", hosts=HOST)),
    ("tools", 78, "/no/such", lambda d: d.tool("t", "true", read=["/no/such"])),
    ("timers", 78, "t.md:2", lambda d: d.write("timers/t.md", "---\ncron: 0 25 * * *\n---\nGo.")),
    ("channels", 78, "secret set URL", lambda d: d.configure(channels={"slack": {"url": "URL"}})),
    ("channels", 69, "pager is failing", fail_channel),
    ("sources", 78, "secret set HOOK", lambda d: d.configure(**HOOK)),
    ("sources", 78, "Mail/new", lambda d: d.configure(sources={"mail": {"maildir": "~/Mail"}})),
    ("repository", 65, "git rm --cached", commit_secret),
    ("repository", 65, "holds the secret TOKEN", paste_secret),
    ("repository", 65, "from a backup", lose_object),
    ("repository", 75, "remove it", lambda d: d.write(".git/index.lock", "")),
    ("repository", 75, "git switch", lambda d: d.git("switch", "-c", "other")),
    ("mirror", 69, "does not appear", lambda d: d.configure(mirror=str(d.home / "none.git"))),
    ("disk", 74, "spool/inbox/tmp", block_inbox),
]


@pytest.mark.parametrize("check, status, words, damage", FAULTS, ids=[f[2] for f in FAULTS])
def test_a_fault_is_found_with_its_remedy(desk, check, status, words, damage):
    damage(desk)
    found = findings(desk, status=status)
    assert words in found[check]
    assert set(found) <= {check, "daemon"} and KEY not in str(found)


def test_a_rule_for_a_misspelt_tool_is_pointed_out(desk):
    desk.tool("restart", "true")
    desk.configure(policy=dict.fromkeys(["restrat", "Restart", "shell", "L2"], "deny"))
    (warning,) = findings(desk, "--offline", status=0)["tools"].splitlines()
    assert warning.startswith("policy.restrat binds nothing")


def test_a_thread_that_waits_for_a_person_is_explained(desk):
    request = ask_to_publish(desk)
    assert f"nightdesk pending {request.stem}" in findings(desk, "--offline", status=0)["threads"]


def test_a_thread_that_waits_for_the_model_is_explained(desk, model):
    model.say(Fail(402, "no credit"))
    desk.drop("Hello.", thread="my trip")
    desk.run()
    explained = findings(desk, "my trip", status=75)["threads"]
    assert "no credit" in explained and "nightdesk retry 'my trip'" in explained
    assert "no thread" in findings(desk, "other", status=66)["threads"]


def test_a_circle_and_the_limit_that_stopped_it_are_explained(desk, model):
    model.otherwise = Call("search", query="keys")
    desk.configure(limits={"steps": 4})
    desk.drop("Find my keys.")
    desk.run()
    explained = findings(desk, "--offline", status=75)["threads"]
    assert "held at a limit" in explained
    assert 'same call 4 times: search {"query":"keys"}' in explained

    desk.decide(desk.pending()[0], "rejected")
    desk.run()
    assert "spool/inbox/dead/" in findings(desk, "--offline", status=75)["threads"]
    assert "main failed" in findings(desk, "main", status=75)["threads"]


def test_a_crash_and_a_repeating_source_are_explained(desk, model):
    desk.tool("slow", "touch begun; exec sleep 60", risk="L1")
    model.say(Call("slow"))
    desk.start()
    desk.drop("Go.")
    until((desk / "work/begun").exists)
    desk.kill()
    for _ in range(3):
        desk.cli("send", "--event", "--thread", "main", "Again.")
        desk.run()
    explained = findings(desk, "main", status=0)["threads"]
    assert "daemon died (1x)" in explained and "outcome is unknown" in explained
    assert "for 3 events" in explained


def test_a_wait_is_explained_and_only_one_without_an_end_is_a_warning(desk, model):
    for thread, wait in ("post", {"key": "parcel"}), ("nap", {"until": "2h"}):
        model.say(Call("wait", **wait))
        desk.cli("send", "--thread", thread, "Wait.")
        desk.run()
    warned = findings(desk, "--offline", status=0)["threads"]
    assert "post waits, with no deadline" in warned and "nap" not in warned
    assert "nap chose to sleep" in desk.cli("doctor", "nap").stdout
    shown = desk.cli("status").stdout
    assert "key parcel" in shown and "goes on in" in shown
