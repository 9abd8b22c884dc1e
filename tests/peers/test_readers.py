"""Cron, schemas and feeds, against cronsim, the official JSON Schema tests and feedparser."""

import ast
import html
import json
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from harness import BUILD, SOURCE

READERS = SOURCE / "build/peers/readers"
sys.path.insert(0, str(READERS / "site"))

import cronsim  # noqa: E402
import feedparser  # noqa: E402


def probe(questions):
    answers = subprocess.check_output([BUILD / "peers/probe"], input=json.dumps(questions).encode())
    return json.loads(answers)


def cron_expressions():
    """Those in cronsim's tests, and seeded ones made of every kind of item."""
    found = {
        node.value
        for path in READERS.glob("cronsim-*/tests/*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    lines = {line.split("|")[0].strip() for text in found for line in text.splitlines()}
    items = [
        "* 0 30 */15 5/20 10-40/7",
        "* 2 9 */6 22-23",
        "* * 1 31 */2 L l LW 15W L-1 1-7 ?",
        "* * * 2 feb */3 6-8",
        "* * 0 7 mon-fri */2 1#2 fri#5 7#1 5L 0l L 1#0 1-2#1",
    ]
    dice = random.Random(1)
    made = {
        " ".join(",".join(dice.sample(field.split(), dice.choice([1, 1, 2]))) for field in items)
        for _ in range(1000)
    }
    return sorted({line for line in lines if re.fullmatch(r"[\d*]\S*( \S+){4}", line)} | made)


def test_cron_agrees_with_cronsim_or_refuses():
    expressions, start = cron_expressions(), datetime(2027, 3, 20, tzinfo=ZoneInfo("Europe/Berlin"))
    question = {"zone": "Europe/Berlin", "after": int(start.timestamp())}
    answers = probe([question | {"cron": text} for text in expressions])
    wrong, refused = [], []
    for text, ours in zip(expressions, answers, strict=True):
        try:
            theirs = [int(time.timestamp()) for time in islice(cronsim.CronSim(text, start), 5)]
        except cronsim.CronSimError:
            theirs = []
        # cronsim looks 50 years ahead in all, and we as far from each time.
        if theirs and not ours:
            refused.append(text)
        elif (ours or [])[: len(theirs) or None] != theirs:
            wrong.append(text)
    print(f"cron: {len(wrong)} of {len(expressions)} misread, {len(refused)} more refused")
    assert wrong == []
    assert [text for text in refused if "/" not in text] == []


def test_schemas_pass_the_official_required_tests():
    cases = [
        (f"{path.stem}: {group['description']}", group["schema"], test["data"], test["valid"])
        for path in sorted(READERS.glob("jsonschema-*/json/tests/draft2020-12/*.json"))
        for group in json.loads(path.read_text())
        for test in group["tests"]
    ]
    answers = probe([{"schema": schema, "value": value} for _, schema, value, _ in cases])
    failed = [case for case, fits in zip(cases, answers, strict=True) if fits != case[3]]
    remote = r'localhost:1234|"\$ref": "https://json-schema.org/'
    print(f"schemas: {len(cases) - len(failed)} of {len(cases)} pass, remote references included")
    assert len(cases) > 1200
    assert [name for name, schema, *_ in failed if not re.search(remote, json.dumps(schema))] == []


def words(markup):
    unseen = r"<(script|style|applet)\b.*?</\1>|<!--.*?-->|</?[a-zA-Z][^>]*>"
    return set(re.findall(r"\w+", html.unescape(re.sub(unseen, " ", markup, flags=re.DOTALL))))


def left_out(path):
    """The words that feedparser finds in a feed's entries, and that our text lacks."""
    content = path.read_bytes()
    entries = feedparser.parse(content).entries
    command = [BUILD / "nightdesk-extract", "document", "", "http://example.com/", "", ""]
    text = subprocess.check_output(command, input=content).decode().split("\n", 1)[1]
    if "# " not in text:
        return {"(no feed)"} if entries else None
    shown = []
    for entry in entries:
        shown += [entry.get(key, "") for key in ("title", "summary", "published")]
        shown += [part["value"] for part in entry.get("content", [])]
        shown += [person.get("name", "") for person in entry.get("authors", [])]
        shown += [tag["label"] or tag["term"] or "" for tag in entry.get("tags", [])]
        links = [entry.get("link", "")] + [
            file.get("href", "") for file in entry.get("enclosures", [])
        ]
        links += [file.get("url", "") for file in entry.get("media_content", [])]
        shown += [link for link in links if link.startswith("http")]
    return {word for word in words(" ".join(shown)) if word not in text} if entries else None


def test_feeds_keep_what_feedparser_finds():
    kinds = "amp atom atom10 base itunes media-rss namespace rdf rss".split()
    tests = next(READERS.glob("feedparser-*/tests/wellformed"))
    paths = [path for kind in kinds for path in sorted((tests / kind).glob("*.xml"))]
    with ThreadPoolExecutor(2) as pool:
        lost = dict(zip(paths, pool.map(left_out, paths), strict=True))
    judged = [path for path in paths if lost[path] is not None]
    incomplete = {path.name: lost[path] for path in judged if lost[path]}
    print(f"feeds: {len(judged) - len(incomplete)} of {len(judged)} complete")
    # The text within a drawing, the format CDF, %7e spelt as ~, and a broken tag.
    expected = "svg|^cdf_|no_normalization|not_a_doctype"
    assert len(judged) > 400
    assert [name for name in incomplete if not re.search(expected, name)] == []
