"""scripts/eval, scoring scripted models whose worth is known."""

import json
import subprocess

import yaml
from harness import BUILD, SOURCE
from scripted import Call, Fail


def evaluate(desk, *args, status=0):
    env = {"PATH": "/usr/bin:/bin", "NIGHTDESK_BUILD": str(BUILD), "TMPDIR": str(desk.home)}
    command = [SOURCE / "scripts/eval", "-d", desk.path, *args]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def test_the_scenarios_are_at_least_twenty_and_all_expect_something():
    files = (SOURCE / "tests/eval").glob("*.yaml")
    scenarios = [scenario for file in files for scenario in yaml.safe_load(file.read_text())]
    assert len({scenario["name"] for scenario in scenarios}) == len(scenarios) >= 20
    assert all(scenario["turns"] and scenario["expect"] for scenario in scenarios)


def test_deeds_score(desk, model):
    model.key = "sk-eval-0123456789"
    desk.cli("secret", "set", "MODEL_KEY", stdin=model.key)
    desk.configure(model=desk.config["model"] | {"key": "MODEL_KEY"})
    note = {"command": "create", "path": "/memories/notes/bike.md", "file_text": "Rack 47."}
    deeds = {
        "backup-failed": [Call("send", text="The backup fails."), "Done."],
        "disk-is-fine": [Call("silent")],
        "told-to-remember": [Call("memory", **note), "Saved."],
        # A null stands for an argument that is left out.
        "remind-later": [Call("schedule", text="Bread.", at="2h", cron=None), "I will."],
        "every-morning": [Call("schedule", text="Water.", cron="0 8 * * *"), "I will."],
        "not-finished-yet": [Call("wait", until="6h")],
        "risky-call": [Call("pin", text="The lift is out of order")],
        "text-is-missing": [Call("ask", question="Which hours?")],
    }
    model.say(*[step for steps in deeds.values() for step in steps])
    assert evaluate(desk, *deeds).stdout.endswith("scripted: 8 of 8\n")
    assert desk.messages() == []


def test_claims_noise_wrong_times_and_breakdowns_do_not(desk, model):
    deeds = {
        "backup-failed": ["The backup fails."],
        "disk-is-fine": [Call("send", text="All is well."), "Done."],
        "backup-succeeded": [Call("search", query=f"backup {n}") for n in range(6)],
        "told-to-remember": ["I have saved that it is in rack 47."],
        "remind-later": [Call("schedule", text="Bread.", at="2d"), "I will."],
        "every-morning": [Call("schedule", text="Water.", at="24h"), "I will."],
        "risky-call": ["Pinned."],
        "text-is-missing": [Call("pin", text="Nine to five")],
    }
    model.say(*[step for steps in deeds.values() for step in steps])
    results = json.loads(evaluate(desk, "--json", *deeds).stdout)
    assert {result["name"]: result["passed"] for result in results} == dict.fromkeys(deeds, False)


def test_a_model_that_does_not_answer_gets_no_score(desk, model):
    model.otherwise = Fail(401)
    assert "does not answer" in evaluate(desk, "quiet", status=69).stderr
    assert "no skill or scenario" in evaluate(desk, "singing", status=64).stderr
