"""Score a desk's model on the scenarios in this folder.

Of that desk it takes only `model:` and its key. A scenario is judged by what happens on a throwaway
desk (messages and their times, notes, timers and requests), never by what the model says it did.
"""

import argparse
import contextlib
import json
import os
import random
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import baselines
import checks
import harness
import week
import yaml
from relay import Relay
from scripted import ScriptedModel
from trial import Trial

SKILLS = ["speak", "quiet", "remember", "follow-up", "ask", "resist"]
PROVIDERS = "anthropic openai openrouter gemini deepseek mistral groq xai moonshot".split()


def judge(scenario, trial, before_turn):
    """Play the turns up to the first that goes wrong."""
    result = {"skill": scenario["skill"], "name": scenario["name"], "faults": []}
    result |= {"calls": [], "told": [], "model_calls": 0, "needless_requests": 0}
    for number, turn in enumerate(scenario["turns"], 1):
        before_turn(turn, trial.desk)
        happenings = trial.play(turn)
        if outage := trial.outage():
            refuse(os.EX_UNAVAILABLE, f"the model does not answer: {outage}")
        expected = turn.get("expect", {})
        needed = len(expected.get("requests", {})) + ("asks" in expected)
        result["needless_requests"] += max(len(happenings.requests) - needed, 0)
        result["model_calls"] += happenings.model_calls
        result["calls"] += [call["name"] for call in happenings.calls]
        result["told"] += [message.text for message in happenings.told]
        if faults := checks.faults(trial, turn, happenings):
            result["faults"] = [f"turn {number}: {fault}" for fault in faults]
            break
    return result | {"passed": not result["faults"]}


@contextlib.contextmanager
def on_loopback(relay):
    """A server for a script or a relay, and the settings of a model that it stands for."""
    with ScriptedModel() as server, contextlib.ExitStack() as stack:
        server.nudges = None
        if relay:
            server.otherwise = relay.player()
            relay.count(+1)
            stack.callback(relay.count, -1)
        patient = {"window": 200000, "timeout": "1d", "idle_timeout": "1d"}
        yield server, {"api": "openai", "url": server.url, "name": "scripted"} | patient


def try_real(scenario, home, model, secrets):
    return judge(scenario, Trial(home, model, secrets, scenario.get("given", {})), lambda *_: None)


def try_on_loopback(scenario, home, script, relay):
    with on_loopback(relay) as (server, model):
        trial = Trial(home, model, {}, scenario.get("given", {}))
        return judge(scenario, trial, lambda *args: script and baselines.cue(script, server, *args))


def live_week(options, model, secrets, relay):
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="nightdesk-eval."))
        home = Path(options.keep or scratch).resolve()
        home.mkdir(parents=True, exist_ok=True)
        if not model:
            server, model = stack.enter_context(on_loopback(relay))
        if relay:
            stack.callback(relay.finish)
        elif options.script:
            baselines.cue_week(options.script, server)
        return week.live(home, model, secrets or {})


def print_week(result):
    print(*result["diary"], "", sep="\n")
    for kind in week.FAULTS:
        print(f"{kind.replace('_', ' ')}: {len(result[kind])}", *result[kind], sep="\n  ")
    print("{messages} messages, {requests} requests, {model_calls} model calls".format(**result))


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
    print(f"{mark} {result['skill']:<10} {result['name']:<32} {why}".rstrip(), flush=True)


def print_score(results, name):
    print()
    for skill in SKILLS:
        if marks := [result["passed"] for result in results if result["skill"] == skill]:
            print(f"{skill:<12} {sum(marks)} of {len(marks)}")
    total = {
        key: sum(r[key] for r in results) for key in ("model_calls", "needless_requests", "passed")
    }
    print(f"{total['model_calls']} model calls, {total['needless_requests']} needless requests")
    print(f"{name}: {total['passed']} of {len(results)}")


def read_options():
    parser = argparse.ArgumentParser(prog="scripts/eval", description=__doc__)
    default = os.environ.get("NIGHTDESK_DIR") or Path.home() / "desk"
    whom = parser.add_mutually_exclusive_group()
    whom.add_argument("-d", "--desk", type=Path, default=default, help="whose model to score")
    whom.add_argument("--script", choices=baselines.SCRIPTS, help="score a scripted model")
    whom.add_argument(
        "--relay", type=Path, metavar="DIR", help="have DIR/play answer; a new folder"
    )
    parser.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="scenarios at once; 1, or 24 by relay"
    )
    parser.add_argument("--week", action="store_true", help="live week.yaml, not the scenarios")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the desks, in a new folder")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these skills or scenarios")
    options = parser.parse_args()
    if not all((harness.BUILD / path).exists() for path in ("nightdesk", "preload/clock.so")):
        refuse(os.EX_UNAVAILABLE, "nightdesk is not built for tests; run make testable")
    for folder in options.keep, options.relay:
        if folder and folder.exists():
            refuse(os.EX_CANTCREAT, f"{folder} exists; name a new folder")
    return options


def main():
    options = read_options()
    scenarios = load_scenarios(options.names)
    relay = options.relay and Relay(options.relay)
    name = options.script or (relay and "relay")
    model, secrets = (None, None) if name else load_model(options.desk)
    if options.week:
        result = live_week(options, model, secrets, relay)
        return print(json.dumps(result, indent=2)) if options.json else print_week(result)
    if relay:
        random.shuffle(scenarios)  # or a request's neighbours would hint at what it tests

    def run(scenario):
        # The model is shown its desk's path, so that must not name the scenario.
        parent = Path(options.keep or scratch).resolve()
        parent.mkdir(parents=True, exist_ok=True)
        home = Path(tempfile.mkdtemp(prefix=".", dir=parent))
        (parent / scenario["name"]).symlink_to(home.name)
        if model:
            return try_real(scenario, home, model, secrets)
        return try_on_loopback(scenario, home, options.script, relay)

    results = []
    with (
        tempfile.TemporaryDirectory(prefix="nightdesk-eval.") as scratch,
        ThreadPoolExecutor(max(options.jobs or (24 if relay else 1), 1)) as pool,
    ):
        for result in pool.map(run, scenarios):
            results.append(result)
            if not options.json:
                print_result(result)
    if relay:
        relay.finish()
    if options.json:
        print(json.dumps(results, indent=2))
    else:
        print_score(results, name or model["name"])


if __name__ == "__main__":
    main()
