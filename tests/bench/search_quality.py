#!/usr/bin/python3
"""How much of a question's evidence is in the top five files.

usage: search_quality.py SET.json [EMBEDDINGS_URL NAME]

SET.json has the layout of LoCoMo's locomo10.json. Each day's talk becomes a file, and each
question a query. Weights are chosen on the "tune" half, every other question, so the
"test" half is the one to quote. The baseline is FTS5's BM25 with Porter stemming.
"""

import json
import re
import sqlite3
import sys
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from statistics import mean

from measure import new_desk

TOP = 5


def files_of(conversation):
    """{session number: (path, text)}"""
    files = {}
    for key, turns in conversation.items():
        if number := re.fullmatch(r"session_(\d+)", key):
            day = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
            said = [f"{t['speaker']}: {t['text']} {t.get('blip_caption', '')}" for t in turns]
            text = "\n\n".join([f"# {day:%-d %B %Y}", *said])
            files[number[1]] = (f"memory/notes/{day:%F}-s{number[1]}.md", text)
    return files


def plain_bm25(files):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5 (path UNINDEXED, text, tokenize=porter)")
    db.executemany("INSERT INTO t VALUES (?, ?)", files.values())

    def search(question):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        rows = db.execute("SELECT path FROM t WHERE t MATCH ? ORDER BY rank", [words])
        return [path for (path,) in rows]

    return search


def measure(sample, endpoint, results):
    files = files_of(sample["conversation"])

    def ask(system, search):
        for number, item in enumerate(sample["qa"]):
            sessions = set(re.findall(r"D(\d+):", " ".join(item["evidence"]))) & files.keys()
            if wanted := {files[session][0] for session in sessions}:
                paths = list(dict.fromkeys(search(item["question"])))
                recall = len(wanted & set(paths[:TOP])) / len(wanted)
                half = "test" if number % 2 else "tune"
                results[system, half].append((recall, bool(wanted & set(paths[:1]))))

    ask("plain BM25", plain_bm25(files))
    with new_desk() as desk:
        for path, text in files.values():
            desk.write(path, text)

        def search(question):
            done = desk.cli("search", "--json", "--limit", 3 * TOP, question)
            assert not done.stderr, done.stderr
            return [hit["path"] for hit in json.loads(done.stdout)]

        ask("keyword", search)
        if endpoint:
            desk.configure(embeddings={"url": endpoint[0], "name": endpoint[1]})
            while "no vectors yet" in desk.cli("search", "anything").stderr:
                pass
            ask("fused", search)


def main():
    if len(sys.argv) not in (2, 4):
        sys.exit(__doc__)
    results = defaultdict(list)
    for sample in json.loads(Path(sys.argv[1]).read_text()):
        measure(sample, sys.argv[2:], results)
    for (system, half), scores in results.items():
        recall, first = (mean(column) for column in zip(*scores, strict=True))
        print(f"{system:11} {half} n={len(scores)}  top five {recall:.1%}  first {first:.1%}")


if __name__ == "__main__":
    main()
