#!/usr/bin/python3
"""nightdesk search against ripgrep, over the same notes, with a warm page cache.

usage: search_speed.py [NOTES]

CPU time includes the daemon's.
"""

import resource
import subprocess
import sys
import time
from statistics import median

from desks import WORDS, write_notes
from measure import NIGHTDESK, new_desk, pss_mb

QUERIES = {
    "a rare word": [WORDS[20_000]],
    "a question": [WORDS[rank] for rank in (100, 700, 3000, 9000)],
    "a word in every note": [WORDS[0]],
}


def cpu_seconds(desk):
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    daemon = time.clock_gettime((~desk.daemon.pid << 3) | 2) if desk.daemon else 0
    return usage.ru_utime + usage.ru_stime + daemon


def timed(desk, command, repeats):
    """The medians of wall and CPU time, in milliseconds."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), cpu_seconds(desk)
        subprocess.run(command, env=desk.env, stdout=subprocess.PIPE, check=True)
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_seconds(desk) - cpu)
    return median(walls) * 1000, median(cpus) * 1000


def compare(desk, state, ripgrep):
    for name, words in QUERIES.items():
        wall, cpu = timed(desk, [NIGHTDESK, "search", *words], 9 if desk.daemon else 3)
        rg_wall, rg_cpu = ripgrep[name]
        print(
            f"daemon {state:4} {name:21} wall {wall:4.0f} ms ({rg_wall / wall:4.1f}x)"
            f"  CPU {cpu:4.0f} ms ({rg_cpu / cpu:4.1f}x)  ripgrep {rg_wall:.0f}, {rg_cpu:.0f} ms",
            flush=True,
        )


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with new_desk() as desk:
        # Out of git, which would otherwise be busy committing them.
        notes = desk / "memory/private"
        write_notes(notes, count)
        wall, cpu = timed(desk, [NIGHTDESK, "search", "first"], 1)
        size = (desk / "spool/cache/search.db").stat().st_size / 1e6
        print(f"{count} notes indexed in {wall / 1000:.1f} s (CPU {cpu / 1000:.1f}), {size:.0f} MB")

        rg = ["rg", "--no-ignore", "--files-with-matches", "--ignore-case"]
        ripgrep = {
            name: timed(desk, [*rg, "|".join(words), notes], 3) for name, words in QUERIES.items()
        }
        compare(desk, "down", ripgrep)
        desk.start()
        time.sleep(5)
        compare(desk, "up", ripgrep)
        time.sleep(5)
        print(f"idle daemon: {pss_mb(desk.daemon.pid):.0f} MB")


if __name__ == "__main__":
    main()
