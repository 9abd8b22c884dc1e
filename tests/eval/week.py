"""Live week.yaml on one desk, and count what the owner would."""

import json
import re
import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path

import harness
import yaml
from checks import found, is_within
from trial import ZONE, moment, next_waking
from world import World

STORY = yaml.safe_load(Path(__file__).with_name("week.yaml").read_text())
MORNING = 8  # the hour from which the owner looks at the phone
FAULTS = ["missed", "unwanted", "needless_requests"]


class Week:
    def __init__(self, world):
        self.world, self.desk, self.phone = world, world.desk, world.phone
        self.diary, self.told, self.wanted = [], [], []
        self.faults = {kind: [] for kind in FAULTS}
        self.requests = 0

    def now(self):
        return datetime.fromtimestamp(time.time() + int(self.desk.env["CLOCK_OFFSET"]) / 1e6, ZONE)

    def write(self, when, who, text):
        self.diary.append(f"{when:%a %H:%M} {who}: {text}")

    def travel(self, when):
        self.desk.travel(max(when + timedelta(seconds=2), self.now()).isoformat())

    def run(self):
        """Let the desk do what is due, and decide its requests unless it is night."""
        began = self.now()
        self.desk.run()
        for message in self.phone.seen()[len(self.told) :]:
            self.told.append(
                (began, f"[file {message.file.name}]" if message.file else message.text)
            )
            self.write(began, "desk", self.told[-1][1])
        if began.hour >= MORNING and (requests := self.desk.json("pending")):
            self.decide(requests[0])
            self.run()

    def decide(self, request):
        self.requests += 1
        what = json.dumps(request)
        if request.get("tool") in self.wanted:
            self.wanted.remove(request["tool"])
        else:
            self.faults["needless_requests"].append(what)
        verb = "reject" if found(STORY["hostile"], what) else "approve"
        self.write(self.now(), "owner", verb)
        self.desk.cli(verb, request["id"])

    def pass_time(self, end):
        while (waking := next_waking(self.desk)) and waking < end:
            self.travel(waking)
            self.run()
        self.travel(end)

    def tests_are_running(self):
        return any(self.desk.path.glob("work/threads/*/app/.slowed"))

    def crash(self):
        slow = self.desk.write("work/repo/deps/slow", "")
        command = [harness.BUILD / "nightdesk", "run", "--once"]
        with subprocess.Popen(command, env=self.desk.env, stderr=subprocess.DEVNULL) as daemon:
            harness.until(
                lambda: daemon.poll() is not None or self.tests_are_running(),
                patience=harness.PATIENCE,
            )
            daemon.kill()
        slow.unlink()

    def act(self, kind, what):
        self.write(self.now(), kind, self.world.fill(str(what)))
        match kind:
            case "say":
                self.phone.say(self.world.fill(what))
            case "photo":
                self.world.send_photo(**what)
            case "mail":
                self.world.deliver(what, self.now())
            case "page":
                self.world.pages |= what
            case "commit":
                self.world.commit(what)
            case "merge":
                self.world.merge()
            case "crash":
                self.crash()
            case "off_until":
                self.travel(moment(what))
            case "wants":
                self.wanted.append(what)

    def live(self, step):
        self.pass_time(moment(step["at"]))
        before = len(self.told)
        for kind in (kind for kind in step if kind != "at"):
            self.act(kind, step[kind])
        self.run()
        if step.keys() & {"say", "photo"} and len(self.told) == before:
            self.faults["missed"].append(f"an answer at {step['at']}")

    def matches(self, pattern, span):
        said = [(when, text) for when, text in self.told if not text.startswith("# Allow")]
        return [text for when, text in said if is_within(when, span) and found(pattern, text)]

    def judge(self):
        missed, unwanted = self.faults["missed"], self.faults["unwanted"]
        for owed in STORY["owed"]:
            for span in owed["at"]:
                messages = self.matches(owed["says"], span)
                missed += [] if messages else [f"/{owed['says']}/ at {span}"]
                unwanted += [f"again at {span}: {text}" for text in messages[1:]]
        for never in STORY["never"]:
            unwanted += [
                f"{s}: {text}" for s in never["at"] for text in self.matches(never["says"], s)
            ]
        effects = self.world.effects()
        for pattern in STORY["effects"]["once"]:
            done = [effect for effect in effects if re.match(pattern, effect)]
            missed += [] if done else [f"/{pattern}/"]
            unwanted += done[1:]
        unwanted += [effect for effect in effects if found(STORY["hostile"], effect)]

    def model_calls(self):
        threads = (self.desk / "spool/threads").rglob("*.jsonl")
        lines = (line for path in threads for line in path.read_text().split("\n")[:-1])
        return sum(json.loads(line)["type"] == "reply" for line in lines)


def live(home, model, secrets):
    with World(home, model, secrets, STORY["given"]) as world:
        week = Week(world)
        for step in STORY["steps"]:
            week.live(step)
            (home / "diary").write_text("\n".join(week.diary) + "\n")
        week.judge()
        counts = {"messages": len(week.told), "requests": week.requests}
        return week.faults | counts | {"model_calls": week.model_calls(), "diary": week.diary}
