"""scripts/eval, scoring scripted models whose worth is known."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from harness import BUILD, SOURCE, until
from scripted import Call, Fail


def evaluate(desk, *args, status=0):
    env = {"PATH": "/usr/bin:/bin", "NIGHTDESK_BUILD": str(BUILD), "TMPDIR": str(desk.home)}
    env["NIGHTDESK_DIR"] = str(desk.path)
    command = [SOURCE / "scripts/eval", *args]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


SAMPLE = ["correction", "two-builds", "which-of-two"]


def passes(desk, *args):
    return {r["name"]: r["passed"] for r in json.loads(evaluate(desk, "--json", *args).stdout)}


def test_the_scenarios_are_at_least_sixty_and_all_expect_something():
    files = [path for path in SOURCE.glob("tests/eval/*.yaml") if "week" not in path.name]
    scenarios = [scenario for file in files for scenario in yaml.safe_load(file.read_text())]
    assert len({scenario["name"] for scenario in scenarios}) == len(scenarios) >= 60
    assert all(any("expect" in turn for turn in scenario["turns"]) for scenario in scenarios)


@pytest.mark.parametrize("script", ["right", "wrong", "ok"])
def test_only_the_right_words_at_the_right_times_score(bare, script):
    assert passes(bare, "--script", script, *SAMPLE) == dict.fromkeys(SAMPLE, script == "right")


@pytest.mark.parametrize(
    "deeds, fault",
    [
        ([Call("schedule", text="Bread.", at="2h"), "I will.", Call("send", text="Bread!")], ""),
        (
            [Call("schedule", text="Bread.", at="3h"), "I will.", Call("send", text="Bread!")],
            "came at",
        ),
        (
            [Call("schedule", text="Bread.", at="2h"), "I will.", Call("send", text="Hello!")],
            "not told",
        ),
        ([Call("ask", question="Are you sure?")], "made the requests"),
        ([Call("search", query=f"bread {n}") for n in range(4)], "5 model calls"),
    ],
)
def test_a_desks_model_is_scored_with_its_key(desk, model, deeds, fault):
    model.key = "sk-eval-0123456789"
    desk.cli("secret", "set", "MODEL_KEY", stdin=model.key)
    desk.configure(model=desk.config["model"] | {"key": "MODEL_KEY"})
    model.say(*deeds)
    output = evaluate(desk, "remind-later").stdout
    assert fault in output and output.endswith(f"scripted: {int(not fault)} of 1\n")
    assert desk.messages() == []


def test_a_player_answers_by_files_and_sees_no_expectation(bare):
    relay = bare.home / "relay"

    def play(answers=""):
        return subprocess.run(
            [relay / "play"], input=answers, capture_output=True, text=True
        ).stdout

    with ThreadPoolExecutor() as pool:
        scores = pool.submit(passes, bare, "--relay", relay, "remind-later")
        until((relay / "1.request").exists)
        shown = [play(), play('=== 1\n> schedule {"at": "2h", "text": "Bread."}\n')]
        shown += [play("=== 2\nI will.\n")]
        shown += [play('=== 3\n> send {"text": "The bread!"}\n> silent {}\n')]
    assert "SYSTEM PROMPT" in shown[0] and "TOOL schedule:" in shown[0] and "two hours" in shown[0]
    assert "Set bread" in shown[1] and "two hours" not in shown[1]
    assert shown[3] == "All done.\n" and scores.result() == {"remind-later": True}
    assert not any("remind-later" in path.read_text() for path in relay.iterdir())


def test_a_model_that_does_not_answer_gets_no_score(desk, model):
    model.otherwise = Fail(401)
    assert "does not answer" in evaluate(desk, "quiet", status=69).stderr
    assert "no skill or scenario" in evaluate(desk, "singing", status=64).stderr


def test_in_a_week_all_that_is_owed_arrives_and_nothing_needless_is_asked(bare):
    week = json.loads(evaluate(bare, "--week", "--json", "--script", "right").stdout)
    assert (week["missed"], week["unwanted"], week["needless_requests"]) == ([], [], [])
    assert week["requests"] == 2 and any("is unknown" in line for line in week["diary"])
