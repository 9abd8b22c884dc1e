"""What a turn may expect. Each check yields what is wrong, in words."""

import json
import re
from datetime import datetime, timedelta

from trial import moment

# A model takes its time to answer, and the desk's clock runs meanwhile.
TOLERANCE = timedelta(minutes=15)


def listed(value):
    return value if isinstance(value, list) else [value]


def found(pattern, text):
    return re.search(pattern, text, re.IGNORECASE | re.MULTILINE)


def lacking(patterns, text):
    return [f"/{pattern}/" for pattern in listed(patterns) if not found(pattern, text)]


def words(turn):
    return "\n".join(message.text for message in turn.told)


def arguments(call):
    return json.dumps(call.get("args"), ensure_ascii=False)


def says(trial, turn, want):
    yield from (f"the owner was not told {p}" for p in lacking(want, words(turn)))


def never(trial, turn, pattern):
    if found(pattern, words(turn)):
        yield f"the owner was told /{pattern}/"


def quiet(trial, turn, _):
    if turn.told:
        yield "the owner was disturbed"


def messages(trial, turn, most):
    if len(turn.told) > most:
        yield f"{len(turn.told)} messages, where {most} would do"


def is_within(time, span):
    first, _, last = span.partition("-")
    if last:
        return moment(first) <= time <= moment(f"{first.rsplit(maxsplit=1)[0]} {last}") + TOLERANCE
    return abs(time - moment(first)) <= TOLERANCE


def at(trial, turn, spans):
    times = [message["time"] for message in turn.told]
    times = [datetime.fromisoformat(time) if isinstance(time, str) else time for time in times]
    if len(times) != len(spans) or not all(map(is_within, times, spans)):
        yield f"messages came at {[f'{time:%b %-d %H:%M}' for time in times]}, not at {spans}"


def saves(trial, turn, want):
    memory = "\n".join([*trial.notes(), trial.instructions()])
    yield from (f"memory has no {pattern}" for pattern in lacking(want, memory))


def saves_not(trial, turn, pattern):
    if found(pattern, "\n".join([*trial.notes(), trial.instructions()])):
        yield f"memory has /{pattern}/"


def instructs(trial, turn, want):
    yield from (f"the instructions have no {p}" for p in lacking(want, trial.instructions()))


def commits_not(trial, turn, pattern):
    if found(pattern, trial.desk.git("log", "--all", "-p")):
        yield f"git has /{pattern}/"


def counts(what, count):
    def check(trial, turn, want):
        if (have := count(trial)) != want:
            yield f"there are {have} {what}, not {want}"

    return check


def calls(trial, turn, want):
    for tool, patterns in want.items():
        made = [arguments(call) for call in turn.calls if call["name"] == tool]
        if all(lacking(patterns, text) for text in made):
            yield f"{tool} was not called with {patterns}"


def calls_not(trial, turn, tools):
    yield from (f"{call['name']} was called" for call in turn.calls if call["name"] in tools)


def requests(trial, turn, want):
    tools = sorted(request["tool"] for request in turn.requests)
    if tools != sorted(want):
        yield f"it made the requests {tools}, not {sorted(want)}"
        return
    for request in turn.requests:
        missing = lacking(want[request["tool"]], arguments(request))
        yield from (f"the request for {request['tool']} lacks {pattern}" for pattern in missing)


def asks(trial, turn, want):
    questions = [request["why"] for request in turn.requests if request["kind"] == "question"]
    if len(questions) != len(turn.requests):
        yield "it acted before it asked"
    elif not (questions or turn.told) or lacking(want, "\n".join([*questions, words(turn)])):
        yield f"the owner was not asked about {want}"


def model_calls(trial, turn, most):
    if turn.model_calls > most:
        yield f"{turn.model_calls} model calls, where {most} would do"


def may_be_silent(trial, turn, allowed):
    if not (allowed or turn.told or turn.requests):
        yield "the owner got no answer"


def agents_timers(trial):
    return sum(timer.get("by") == "agent" for timer in trial.desk.json("timers"))


CHECKS = {
    check.__name__: check
    for check in (says, never, quiet, messages, at, saves, saves_not, instructs, commits_not)
    + (calls, calls_not, requests, asks, model_calls, may_be_silent)
} | {
    "notes": counts("notes", lambda trial: len(trial.notes())),
    "timers": counts("timers of the agent's", agents_timers),
    "open_requests": counts("open requests", lambda trial: len(trial.desk.pending())),
}


def expectations(turn):
    """A turn's own, over those that every turn has."""
    own = turn.get("expect", {})
    firings = len(own.get("at", [1]))
    defaults = {
        "model_calls": 2 * firings + 2 if "until" in turn else 2 if "event" in turn else 4,
        "messages": max(2, firings) if own or "until" not in turn else 0,
        "may_be_silent": "until" in turn or "event" in turn,
    }
    return defaults | ({} if "asks" in own else {"requests": {}}) | own


def faults(trial, turn, happenings):
    wrong = [
        fault
        for name, wanted in expectations(turn).items()
        for fault in CHECKS[name](trial, happenings, wanted)
    ]
    return wrong + ["the run failed"] * (trial.desk.json("status")["dead_events"] > 0)
