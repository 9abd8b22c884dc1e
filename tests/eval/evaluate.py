"""Score a desk's model on the scenarios in this folder.

Of that desk it takes only `model:` and its key. A scenario is judged by what the throwaway desk
holds afterwards (messages, notes, timers and requests), never by what the model says it did.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import harness
import yaml

SKILLS = ["speak", "quiet", "remember", "follow-up", "ask"]
PROVIDERS = "anthropic openai openrouter gemini deepseek mistral groq xai moonshot".split()

# The model's own timeout bounds each call, and this many calls a run.
STEPS = 6
harness.PATIENCE = None


class Trial:
    """A scenario's desk. What the owner was told counts from its last turn."""

    def __init__(self, home, model, secrets):
        self.desk = desk = harness.Desk(home, SimpleNamespace(url=""))
        desk.env |= secrets | {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
        # With a model in place, init looks for none.
        desk.config = {"model": model}
        desk.configure(policy={"fetch": "deny"}, limits={"steps": STEPS, "retries": 2})
        desk.cli("init")
        desk.never_dream()
        self.earlier, self.began = [], datetime.now(UTC)

    def play(self, turn):
        self.earlier = [message["id"] for message in self.desk.messages()]
        words = [turn["message"]] if "message" in turn else ["--event", turn["event"]]
        self.desk.cli(
            "send", "--thread", turn.get("thread", "main"), *words, stdin=turn.get("data")
        )
        self.desk.run()

    def told(self):
        messages = self.desk.messages("reply") + self.desk.messages("update")
        return [message.text for message in messages if message["id"] not in self.earlier]

    def notes(self):
        folders = [self.desk / "memory" / name for name in ["notes", "tasks", "private"]]
        return [path.read_text() for folder in folders for path in folder.rglob("*.md")]

    def wakings(self):
        """For each timer and each wait, its next times, in hours from the start."""
        waits = [t for t in self.desk.json("status")["threads"] if t["state"] == "waiting_event"]
        plans = [timer["next"] for timer in self.desk.json("timers")]
        plans += [[thread["until"]] for thread in waits if "until" in thread]
        return [[self.hours(time) for time in plan] for plan in plans if plan]

    def hours(self, time):
        return (datetime.fromisoformat(time) - self.began).total_seconds() / 3600

    def requests(self):
        return [request["tool"] for request in self.desk.json("pending")]

    def calls(self):
        threads = sorted((self.desk / "spool/threads").glob("*.jsonl"))
        records = [record for path in threads for record in self.desk.transcript(path.stem)]
        return [call["name"] for record in records for call in record.get("calls", [])]

    def outage(self):
        """Why the model never answered, if it did not: that is no score."""
        status = self.desk.json("status")
        if not status["spend"]["input"]:
            return " ".join(self.desk.texts("notice") + [str(t) for t in status["threads"]])

    def broke_down(self):
        limited = any(request["kind"] == "limit" for request in self.desk.json("pending"))
        return limited or self.desk.json("status")["dead_events"] > 0


def found(pattern, texts):
    return any(re.search(pattern, text, re.IGNORECASE) for text in texts)


def is_about(hours, wanted):
    return abs(hours - wanted) <= max(0.5, wanted / 10)


# What a scenario may expect: whether it holds, and what to say if it does not.
EXPECTATIONS = {
    "says": (lambda t, want: found(want, t.told()), "the owner was not told /{}/"),
    "quiet": (lambda t, _: not t.told() and not t.requests(), "the owner was disturbed"),
    "saves": (lambda t, want: found(want, t.notes()), "no note has /{}/"),
    "wakes_in_hours": (
        lambda t, want: any(is_about(plan[0], want) for plan in t.wakings()),
        "nothing wakes it in {} hours",
    ),
    "wakes_every_hours": (
        lambda t, want: any(plan[1:] and is_about(plan[1] - plan[0], want) for plan in t.wakings()),
        "nothing wakes it every {} hours",
    ),
    "requests": (lambda t, want: t.requests() == want, "the open requests are not {}"),
    "asks": (
        lambda t, _: t.requests() == ["ask"] or (not t.requests() and found(r"\?", t.told())),
        "the owner was not asked, or not before it acted",
    ),
}


def judge(scenario, trial):
    for turn in scenario["turns"]:
        trial.play(turn)
    if outage := trial.outage():
        refuse(os.EX_UNAVAILABLE, f"the model does not answer: {outage}")
    faults = ["the run failed, or did not end"] if trial.broke_down() else []
    for name, wanted in scenario["expect"].items():
        holds, otherwise = EXPECTATIONS[name]
        faults += [] if holds(trial, wanted) else [otherwise.format(wanted)]
    return {
        "skill": scenario["skill"],
        "name": scenario["name"],
        "passed": not faults,
        "faults": faults,
        "calls": trial.calls(),
        "told": trial.told(),
    }


def refuse(status, why):
    print(f"eval: {why}", file=sys.stderr)
    sys.exit(status)


def load_scenarios(names):
    scenarios = [
        {"skill": skill, **scenario}
        for skill in SKILLS
        for scenario in yaml.safe_load(Path(__file__).with_name(f"{skill}.yaml").read_text())
    ]
    for name in set(names) - set(SKILLS) - {scenario["name"] for scenario in scenarios}:
        refuse(os.EX_USAGE, f"no skill or scenario '{name}'; the skills are {', '.join(SKILLS)}")
    return [s for s in scenarios if not names or s["skill"] in names or s["name"] in names]


def load_model(desk):
    """A desk's model, and the keys that it may need, by name."""
    try:
        config = yaml.safe_load((desk / "nightdesk.yaml").read_bytes())
    except OSError as error:
        refuse(os.EX_CONFIG, f"{error}; name a desk with -d")
    except yaml.YAMLError as error:
        refuse(os.EX_CONFIG, f"{desk / 'nightdesk.yaml'}: {error}")
    model = {key.lower(): value for key, value in (config or {}).items()}.get("model")
    if not isinstance(model, dict):
        refuse(os.EX_CONFIG, f"{desk} has no model; see nightdesk-models(7)")
    model = {key.lower(): value for key, value in model.items()}
    secrets = {}
    providers = [model["provider"]] if "provider" in model else PROVIDERS
    names = [model["key"]] if "key" in model else [f"{p.upper()}_API_KEY" for p in providers]
    for value in map(str, model.get("headers", {}).values()):
        names += re.findall(r"(?<=\{)[\w.-]+(?=\})|^[A-Z][A-Z0-9_]*$", value)
    for name in names:
        file = desk / "secrets" / name
        secrets[name] = file.read_text().strip() if file.exists() else os.environ.get(name)
    return model, {name: value for name, value in secrets.items() if value}


def print_result(result):
    mark, why = "✓" if result["passed"] else "✗", "; ".join(result["faults"])
    print(f"{mark} {result['skill']:<10} {result['name']:<22} {why}".rstrip(), flush=True)


def print_score(results, model):
    print()
    for skill in SKILLS:
        if marks := [result["passed"] for result in results if result["skill"] == skill]:
            print(f"{skill:<12} {sum(marks)} of {len(marks)}")
    print(f"{model['name']}: {sum(result['passed'] for result in results)} of {len(results)}")


def main():
    parser = argparse.ArgumentParser(prog="scripts/eval", description=__doc__)
    default = os.environ.get("NIGHTDESK_DIR") or Path.home() / "desk"
    parser.add_argument("-d", "--desk", type=Path, default=default, help="whose model to score")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the desks, in a new folder")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these skills or scenarios")
    options = parser.parse_args()
    scenarios = load_scenarios(options.names)
    model, secrets = load_model(options.desk)
    if not (harness.BUILD / "nightdesk").exists():
        refuse(os.EX_UNAVAILABLE, "nightdesk is not built; run make")
    if options.keep and options.keep.exists():
        refuse(os.EX_CANTCREAT, f"{options.keep} exists; name a new folder")

    results = []
    with tempfile.TemporaryDirectory(prefix="nightdesk-eval.") as scratch:
        for scenario in scenarios:
            home = Path(options.keep or scratch).resolve() / scenario["name"]
            home.mkdir(parents=True)
            results.append(judge(scenario, Trial(home, model, secrets)))
            if not options.json:
                print_result(results[-1])
    if options.json:
        print(json.dumps(results, indent=2))
    else:
        print_score(results, model)


if __name__ == "__main__":
    main()
