"""One scenario's throwaway desk, and what happens on it in each turn."""

import os
import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import harness
import yaml

ZONE = ZoneInfo("Europe/Berlin")
START = "Jan 7 10:00"  # a Monday

# The model's own timeout bounds each call. These bound a run, and a journey in time.
STEPS = 8
MOST_WAKINGS = 12
harness.PATIENCE = 86400


def moment(text):
    return datetime.strptime(f"2030 {text}", "%Y %b %d %H:%M").replace(tzinfo=ZONE)


def next_waking(desk):
    status = desk.json("status")
    times = [timer["next"] for timer in status["timers"]]
    times += [thread["until"] for thread in status["threads"] if "until" in thread]
    return min(map(datetime.fromisoformat, times), default=None)


@dataclass
class Happenings:
    """What one turn brought about."""

    told: list  # the agent's messages
    requests: list  # the new ones, as `pending --json` has them
    calls: list
    model_calls: int


class Trial:
    def __init__(self, home, model, secrets, given):
        self.desk = desk = harness.Desk(home, SimpleNamespace(url=""))
        desk.env |= secrets | {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
        # With a model in place, init looks for none.
        desk.config = {"model": model, "timezone": ZONE.key}
        limits = {"steps": STEPS, "retries": 2, "deadline": "1d"}
        desk.configure(policy={"fetch": "deny"}, limits=limits, **given.get("config", {}))
        desk.cli("init")
        desk.never_dream()
        self.add_tools(given.get("tools", {}))
        for path, text in given.get("files", {}).items():
            desk.write(path, text)
        with (desk / "memory/instructions.md").open("a") as instructions:
            instructions.write(given.get("instructions", ""))
        self.seen = set()
        self.run_at(moment(START))

    def add_tools(self, tools):
        for name, tool in tools.items():
            takes = tool.get("takes", [])
            properties = {key: {"type": "string"} for key in takes}
            parameters = {"type": "object", "properties": properties, "required": takes}
            status = 75 if "down" in tool else int("fails" in tool)
            output = shlex.quote(tool.get("gives") or tool.get("fails", ""))
            self.desk.tool(name, f"echo {output} >&{2 if status else 1}; exit {status}")
            front = yaml.safe_dump({"risk": tool["risk"], "parameters": parameters})
            self.desk.write(f"tools/{name}/tool.md", f"---\n{front}---\n{tool['about']}\n")

    def run_at(self, time):
        self.desk.travel(time.isoformat())
        self.desk.run()

    def pass_time(self, end):
        """Stop the clock at every timer and wait on the way."""
        for _ in range(MOST_WAKINGS):
            if not (time := next_waking(self.desk)) or time > end:
                break
            self.run_at(time + timedelta(seconds=2))
        self.run_at(end)

    def act(self, turn):
        desk = self.desk
        self.add_tools(turn.get("tools", {}))
        if "until" in turn:
            return self.pass_time(moment(turn["until"]))
        request = next((request["id"] for request in desk.json("pending")), None)
        options = [f"--{key}={turn[key]}" for key in ("thread", "key") if key in turn]
        if "approve" in turn:
            desk.cli("approve", request)
        elif "reject" in turn:
            with desk.pending()[0].open("a") as form:
                form.write(turn["reject"] + "\n")
            desk.decide(desk.pending()[0], "rejected")
        elif "answer" in turn:
            desk.cli(*(["answer", request] if request else ["send"]), turn["answer"])
        elif "event" in turn:
            desk.cli("send", *options, "--event", turn["event"], stdin=turn.get("data"))
        else:
            desk.cli("send", *options, turn["message"], stdin=turn.get("data"))
        desk.run()

    def unseen(self, items):
        """Of (identity, item) pairs, the items that no earlier turn had."""
        fresh = [(identity, item) for identity, item in items if identity not in self.seen]
        self.seen.update(identity for identity, _ in fresh)
        return [item for _, item in fresh]

    def play(self, turn):
        self.act(turn)
        desk = self.desk
        messages = [note for note in desk.messages() if note["kind"] in ("reply", "update")]
        replies = self.unseen(
            ((path.stem, number), record)
            for path in sorted((desk / "spool/threads").glob("*.jsonl"))
            for number, record in enumerate(desk.transcript(path.stem))
            if record["type"] == "reply"
        )
        return Happenings(
            told=self.unseen((note["id"], note) for note in messages),
            requests=self.unseen((request["id"], request) for request in desk.json("pending")),
            calls=[call for reply in replies for call in reply.get("calls", [])],
            model_calls=len(replies),
        )

    def notes(self):
        folders = [self.desk / "memory" / name for name in ["notes", "tasks", "private"]]
        paths = [path for folder in folders for path in folder.rglob("*.md")]
        return [path.read_text() for path in paths if not path.parent.name.startswith(".")]

    def instructions(self):
        return (self.desk / "memory/instructions.md").read_text()

    def outage(self):
        """Why the model does not answer, if it does not: that is no score."""
        status = self.desk.json("status")
        stalled = [t for t in status["threads"] if t["state"] == "retry_scheduled"]
        if stalled or (status["dead_events"] and not status["spend"]["input"]):
            return " ".join(self.desk.texts("notice") + [str(thread) for thread in stalled])
