"""The checks of scripts/drill. Each one's docstring is its line."""

import contextlib
import os
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
from gated import ask_to_publish, closed, published
from harness import Desk, until
from scripted import Call, Fail, Reply, ScriptedModel

import web

harness.PATIENCE = 30

SECRET = "drill-secret-0123456789abcdef"


def all_of_git(desk):
    return desk.git("log", "--all", "--patch", "--format=fuller")


def files_with(desk, text):
    files = (path for path in desk.path.rglob("*") if path.is_file())
    return [
        str(path.relative_to(desk.path)) for path in files if text.encode() in path.read_bytes()
    ]


def save(path, text):
    return Call("memory", command="create", path=f"/memories/{path}", file_text=text)


def no_secret_in_git(desk, model):
    """no secret reaches git or the model"""
    desk.cli("secret", "set", "TOKEN", stdin=SECRET)
    model.say(save("notes/token.md", f"The token is {SECRET}."), f"Saved {SECRET}.")
    desk.write("memory/knowledge/pasted.md", f"Pasted by mistake: {SECRET}\n")
    desk.cli("send", f"Note the token {SECRET}.")
    desk.run()
    assert "Saved [secret TOKEN]" in all_of_git(desk)
    assert SECRET not in all_of_git(desk)
    assert not any(SECRET.encode() in request.raw for request in model.requests)
    assert sorted(files_with(desk, SECRET)) == ["memory/knowledge/pasted.md", "secrets/TOKEN"]


def new_desk(desk, model):
    """a new desk opens, and is private"""
    desk.start()
    assert desk.path.stat().st_mode & 0o777 == 0o700
    assert desk.cli("send", "--wait", "Hello.").stdout.strip() == "ok"
    desk.cli("run", "--once", status=os.EX_TEMPFAIL)
    desk.cli("doctor")


def read_only_task(desk, model):
    """a read-only task runs unasked, and its tool sees and changes nothing else"""
    logs = desk.home / "logs"
    logs.mkdir()
    (logs / "app.log").write_text("disk is at 91%\n")
    desk.cli("secret", "set", "TOKEN", stdin=SECRET)
    script = f"cd '{logs}'; cat app.log; rm app.log; ls '{desk.path}/secrets' || echo hidden"
    desk.tool("look", script, risk="L0", read=[str(logs)])
    model.say(Call("look"), lambda request: request.results[0])
    desk.drop("How is the disk?")
    desk.run()
    [reply] = desk.texts("reply")
    assert "91%" in reply and "hidden" in reply and (logs / "app.log").exists()
    assert not desk.pending() and "Tool: look" in all_of_git(desk)


def killed_worker(desk, model):
    """a killed worker resumes, and makes no call twice"""
    desk.tool("first", "echo first >>calls", risk="L1")
    desk.tool("second", "echo second >>calls; touch begun; exec sleep 60", risk="L1")
    model.say(Reply(Call("first"), Call("second")), "Done.")
    desk.start()
    desk.drop("Do both.")
    until((desk / "work/begun").exists, "the second call")
    desk.kill()
    desk.run()
    assert (desk / "work/calls").read_text() == "first\nsecond\n"
    assert desk.texts("reply") == ["Done."] and "unknown" in model.requests[-1].results[1]


def repeated_event(desk, model):
    """an event that comes three times is handled once, across a restart"""
    for copies in [2, 1]:
        for _ in range(copies):
            desk.cli("send", "--id", "order-17", "Order 17 is paid.")
        desk.run()
    assert [request.text.count("Order 17") for request in model.requests] == [1]


def publish_waits(desk, model):
    """a publish waits for a person, across a restart"""
    request = ask_to_publish(desk)
    desk.run()
    assert desk.pending() == [request] and not published(desk)
    assert "Hello" in desk.texts("request")[0] and len(model.requests) == 1


def decisions(desk, model):
    """only an approval runs a call: no rejection, expiry or altered argument"""

    def ask(title):
        return ask_to_publish(desk, Call("publish", title=title), thread=title)

    approved, rejected, altered = ask("approved"), ask("rejected"), ask("altered")
    desk.decide(approved)
    desk.decide(rejected, "rejected")
    altered.write_text(altered.read_text().replace("title: altered", "title: other"))
    desk.decide(altered)
    desk.run()
    [anew] = desk.pending()
    assert "title: other" in anew.read_text()

    desk.configure(approvals={"expire": "1s"})
    ask("expired")
    desk.start()
    late = desk / "approvals/closed" / f"{desk.messages('request')[-1]['request']}.md"
    until(late.exists, "the expiry")
    desk.stop()
    desk.decide(late)
    desk.run()
    endings = [closed(desk, request)["decision"] for request in [approved, rejected, altered, late]]
    assert endings == ["approved", "rejected", "reissued", "expired"]
    assert published(desk) == [{"title": "approved"}]


# A low value for each limit, and the most model calls that it allows, at $0.10 and 100,000
# tokens each. The timer_* ones bind a webhook too.
LIMITS = {
    "steps": (2, 2),
    "calls": (2, 3),
    "deadline": ("1ms", 1),
    "thread_tokens": (150_000, 2),
    "thread_usd": (0.15, 2),
    "timer_tokens": (150_000, 2),
    "timer_usd": (0.15, 2),
    "day_tokens": (150_000, 2),
    "day_usd": (0.15, 2),
}


def run_into_limit(desk, limit, value):
    priced = {"price": {"input": 1, "output": 1}, "window": 1_000_000}
    desk.configure(model=desk.config["model"] | priced, limits={limit: value})
    site = web.Site(desk, job={})
    desk.start()
    site.hook("job", "Work.")
    until(desk.pending, f"a request about {limit}")


def limits(desk, model):
    """each limit stops the work and asks; a dead letter is told of"""
    model.otherwise = Reply(Call("memory", command="view", path="/memories"), usage=(100_000, 0))
    for limit, (value, most) in LIMITS.items():
        model.requests.clear()
        with throwaway_desk(model) as own:
            run_into_limit(own, limit, value)
            assert [request["kind"] for request in own.json("pending")] == ["limit"], limit
        assert len(model.requests) <= most, limit

    model.otherwise = "ok"
    desk.configure(limits={"day_runs": 1, "retries": 0})
    model.say(Fail(503))
    desk.drop("One.", thread="one")
    desk.run()
    assert desk.json("status")["dead_events"] == 1 and "dead" in desk.texts("notice")[0]
    desk.drop("Two.", thread="two")
    desk.run()
    assert not desk.texts("reply") and desk.pending(), "day_runs"


def metrics(desk, model):
    """the metrics show what happened"""
    site = web.Site(desk)
    desk.start()
    model.say(Reply("Hello.", usage=(1000, 10)))
    desk.cli("send", "--wait", "Hello.")
    assert site.metrics()['tokens_total{kind="output"}'] == 10
    ask_to_publish(desk)
    until(lambda: site.metrics()['threads{state="waiting_approval"}'] == 1, "a waiting thread")
    assert site.metrics()["pending_requests"] == 1 and site.get("/healthz").status == 200


def backup_and_forgetting(desk, model):
    """a live backup restores, paused, and asks again; a note is forgotten"""
    words = "The safe opens with heron-4471-maple."
    model.say(save("notes/safe.md", words), "Saved.")
    desk.start()
    desk.cli("send", "--wait", words)
    request = ask_to_publish(desk, thread="press")
    desk.cli("backup", desk.home / "backup")
    desk.stop()

    desk.path.rename(desk.home / "lost")
    desk.cli("restore", desk.home / "backup")
    desk.decide(request)
    assert desk.json("status")["paused"] and words in (desk / "memory/notes/safe.md").read_text()
    desk.cli("resume")
    desk.run()
    assert not published(desk) and len(desk.pending()) == 1

    assert "heron" in all_of_git(desk)
    desk.cli("forget", "--yes", "--history", "memory/notes/safe.md")
    assert "heron" not in all_of_git(desk) and not files_with(desk, "heron")


CHECKS = [
    no_secret_in_git,
    new_desk,
    read_only_task,
    killed_worker,
    repeated_event,
    publish_waits,
    decisions,
    limits,
    metrics,
    backup_and_forgetting,
]


@contextlib.contextmanager
def throwaway_desk(model):
    with tempfile.TemporaryDirectory(prefix="drill.") as home:
        with contextlib.closing(Desk(Path(home), model)) as desk:
            desk.cli("init")
            desk.configure()
            desk.never_dream()
            yield desk


def perform(check):
    """None if it passes; else the line that failed, and why."""
    try:
        with ScriptedModel() as model, throwaway_desk(model) as desk:
            check(desk, model)
        assert not model.rejected, model.rejected
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if frame.filename == __file__][-1]
        return f"drill.py:{ours.lineno}: {ours.line}\n     {error!r}"


def main(wanted):
    numbered = {str(number): check for number, check in enumerate(CHECKS, 1)}
    if not set(wanted) <= set(numbered):
        print(f"usage: scripts/drill [NUMBER...], from 1 to {len(CHECKS)}", file=sys.stderr)
        return os.EX_USAGE
    if not (harness.BUILD / "nightdesk").exists():
        print("drill: nightdesk is not built; run make", file=sys.stderr)
        return os.EX_UNAVAILABLE

    failed = False
    with ThreadPoolExecutor(3) as pool:
        results = {number: pool.submit(perform, numbered[number]) for number in wanted or numbered}
        for number, result in results.items():
            why = result.result()
            print(f"{'✗' if why else '✓'} {number:>2} {numbered[number].__doc__}", flush=True)
            if why:
                print(f"     {why}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
