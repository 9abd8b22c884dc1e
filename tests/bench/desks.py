"""Ways to make a desk large, each in one respect. The daemon is down before and after."""

import itertools
import random

import runtimes
from measure import InstantModel

# isort: split
from scripted import Call, Reply

ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Shanghai"]
SYLLABLES = [a + b for a in "bdfgklmnprtvz" for b in "aiou"]
WORDS = ["".join(w) for w in itertools.islice(itertools.product(SYLLABLES, repeat=3), 50_000)]
random.Random(1).shuffle(WORDS)


def write_notes(folder, count):
    """60 to 240 made-up words each, drawn by Zipf's law; a thousand to a folder."""
    chance = random.Random(2)
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
    for number in range(count):
        path = folder / f"{number // 1000}/note-{number}.md"
        if number % 1000 == 0:
            path.parent.mkdir(parents=True)
        lines = range(chance.randint(3, 12))
        path.write_text(
            "".join(
                " ".join(chance.choices(WORDS, cum_weights=weights, k=20)) + "\n" for _ in lines
            )
        )


def commit_all(desk):
    """Straight into a pack, where git's housekeeping would put them."""
    desk.git("-c", "core.bigFileThreshold=1", "add", "--all")
    desk.git("commit", "--quiet", "--message", "Fill the desk")


def notes(desk, count):
    write_notes(desk / "memory/notes", count)
    commit_all(desk)


def timers(desk, count):
    for n in range(count):
        front = f"cron: {n % 60} {n % 24} 29 feb *\ntimezone: {ZONES[n % len(ZONES)]}"
        (desk / f"timers/t{n}.md").write_text(f"---\n{front}\n---\nJob {n}.\n")
    commit_all(desk)


def runs(desk, count):
    """Their replies have been read."""
    scripted = desk.config["model"]
    with InstantModel() as instant:
        desk.configure(model=scripted | {"url": instant.url})
        runtime = runtimes.Nightdesk(desk)
        desk.start()
        runtime.burst(count, 64)
        desk.stop()
    desk.configure(model=scripted, workers=4)
    desk.cli("read")


def in_threads(desk, count, reply):
    serial = itertools.count()
    desk.model.otherwise = lambda request: reply(next(serial))
    for thread in range(count):
        desk.drop("Go.", thread=f"t{thread}", kind="event")
    desk.run()
    desk.model.otherwise = "ok"


def waiting(desk, count):
    in_threads(desk, count, lambda n: Call("wait", key=f"key-{n}", until="300d"))


def requests(desk, count):
    def ten(n):
        return Reply(*(Call("publish", title=f"{n}.{i}") for i in range(10)))

    in_threads(desk, count // 10, ten)
    desk.cli("read")


def steps(desk, count):
    """In main, twenty to a run."""
    desk.start()
    for run in range(count // 20):
        desk.model.say(*(Call("search", query=f"{run} {step}") for step in range(19)), "Done.")
        desk.cli("send", "--wait", "Look around.")
        desk.model.requests.clear()
    desk.stop()
