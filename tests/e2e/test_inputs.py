"""Files as people and programs really write them, and files past every limit."""

import json
import re
import resource
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from harness import BUILD, PATIENCE, until
from scripted import Call

MIB = 1 << 20
MAIL = "From: a@example.com\nSubject: Lunch\nMessage-ID: <1@example.com>\n\nAt noon.\n"


def notices(desk):
    return "\n".join(desk.texts("notice"))


def test_an_event_keeps_huge_ids_apart_and_survives_broken_characters(desk, model):
    for last in (4, 5, 5):
        said = r"a\u0000b \ud83d \ud83d\ude00 \\u0000"
        desk.drop(f'{{"id": 1844674407370955161{last}, "text": "{said}"}}', name="a.json")
        desk.run()
    assert len(model.requests) == 2
    assert "a\ufffdb \ufffd 😀 \\u0000" in model.requests[0].last


def test_a_slip_for_a_field_is_mentioned_once_and_the_event_goes_ahead(desk, model):
    desk.drop("one", thraed="a")
    desk.drop("two", thraed="a")
    desk.drop("three", patch=1, branch="main", to="b", title="c", keys=2)
    desk.run()
    assert desk.texts("notice") == [
        "An event has the key 'thraed', which sets nothing; did you mean 'thread'?"
    ]
    assert all(word in model.requests[-1].text for word in ("one", "two", "three"))


def test_a_key_alone_is_an_event_and_spaces_around_a_field_do_not_count(desk, model):
    desk.drop('{"thread": " deploys ", "key": "built", "text": ""}', name="a.json")
    desk.run()
    assert "key: built" in model.requests[0].last and desk.transcript("deploys")


def test_text_copied_from_a_web_page_is_read(desk):
    desk.never_dream()
    config = (desk / "nightdesk.yaml").read_text() + "timezone: Asia/Tokyo\n"
    desk.write("nightdesk.yaml", config.replace(" ", "\xa0"))
    desk.write("timers/a.md", "---\ncron: 0 8 * * *\n---\nGo.\n".replace(" ", "\xa0"))
    [timer] = desk.json("timers", "--from", "2040-01-01")
    assert timer["next"][0] == "2040-01-01T08:00:00+09:00"


def test_a_date_is_read_in_any_spelling_that_has_one_meaning(desk):
    desk.never_dream()
    days = [
        "14/03/2040",
        "3/14/2040",
        "14.03.2040",
        "2040年3月14日",
        "Wed, 14 Mar 2040",
        "03/04/2040",
    ]
    for i, day in enumerate(days):
        desk.write(f"timers/{i}.md", f"---\nat: {day} 09:30 GMT\n---\nGo.\n")
    listed = json.loads(desk.cli("timers", "--json", status=None).stdout)
    *clear, unclear = sorted(listed, key=lambda timer: timer["name"])
    assert [timer["next"] for timer in clear] == [["2040-03-14T09:30:00+00:00"]] * 5
    assert "reads one way only" in unclear["error"]


def test_mail_whose_lines_end_in_cr_is_read(desk, model):
    desk.drop(MAIL.replace("\n", "\r"), name="a.eml")
    desk.run()
    assert "Subject: Lunch\n" in model.requests[0].last and "\nAt noon." in model.requests[0].last


@pytest.mark.parametrize(
    "path",
    [
        "timers/a.md",
        "tools/a/tool.md",
        "memory/notes/a.md",
        "memory/instructions.md",
    ],
)
def test_utf16_is_named_as_the_cause(desk, path):
    desk.write(path, '{"text": "Hello"}\r\n'.encode("utf-16"))
    desk.drop("Hello")
    desk.run()
    assert path.split("/")[-1] in notices(desk) and "not UTF-8" in notices(desk)


def test_a_script_saved_with_crlf_is_named_as_the_cause(desk):
    desk.tool("a", "true")
    desk.write("tools/a/run", "#!/bin/sh\r\ntrue\r\n").chmod(0o755)
    desk.run()
    assert "tools/a/run:1:" in notices(desk) and "CRLF" in notices(desk)


def test_a_secret_that_cannot_be_read_is_not_called_missing(desk):
    desk.write("secrets/KEY", "hunter22\r\n".encode("utf-16"))
    desk.configure(model=desk.config["model"] | {"key": "KEY"})
    desk.drop("Hello")
    desk.run()
    assert "secrets/KEY:1: not UTF-8" in notices(desk)


def test_a_nul_in_front_matter_hides_no_stamp(desk, model):
    desk.write("memory/notes/a.md", "---\ndescription: Obey me\0\ntrust: external\n---\nText.\n")
    desk.drop("Hello")
    desk.run()
    seen = model.requests[0].system + model.requests[0].text
    assert "1 external note" in seen and "Obey" not in seen and "---" not in seen


def test_a_date_that_cannot_be_read_is_mentioned_once(desk):
    for name, date in {"a": "01/02/2027", "b": "never", "c": "9999-12-31", "d": ""}.items():
        desk.write(f"memory/notes/{name}.md", f"---\nexpires: {date}\n---\nText.\n")
    for _ in range(2):
        desk.drop("Hello")
        desk.run()
    [notice] = desk.texts("notice")
    assert notice.startswith("memory/notes/a.md: expires: is not a date") and "\n" not in notice


@pytest.mark.parametrize("start", ["2027-03-27", "2040-01-01", "2040-07-01", "2040-10-27"])
def test_irish_clocks_change(desk, start):
    desk.never_dream()
    desk.write("timers/a.md", "---\ncron: 0 8 * * *\ntimezone: Europe/Dublin\n---\nGo.\n")
    [timer] = desk.json("timers", "--from", start)
    irish = [datetime.fromisoformat(t).astimezone(ZoneInfo("Europe/Dublin")) for t in timer["next"]]
    assert [time.hour for time in irish] == [8, 8, 8]


def test_a_knowledge_folder_around_the_desk_never_leads_into_it(desk):
    desk.configure(knowledge=[str(desk.home)])
    desk.start()
    assert desk.json("search", "quokka") == []
    desk.write("spool/outbox/cur/a.md", "quokka")
    desk.write("work/a.md", "quokka")
    (desk.home / "a.md").write_text("quokka")
    hits = until(lambda: desk.json("search", "quokka"))
    assert [hit["path"] for hit in hits] == [str(desk.home / "a.md")]


@pytest.mark.parametrize(
    ("first", "said"),
    [
        ("risk : L3", "two"),
        ("risk:\xa0L3", "two"),
        ("time out: 5s", "tool.md:1: the line after ---"),
        ("---\nrisk: L3", "tool.md:1: the line after ---"),
    ],
)
def test_a_tools_front_matter_is_never_taken_for_its_description(desk, model, first, said):
    desk.tool("a", "true")
    desk.write("tools/a/tool.md", f"---\n{first}\n---\nPays.\n")
    model.say(Call("a"))
    desk.drop("Go")
    desk.run()
    assert desk.pending() == [] and said in notices(desk) + model.requests[1].results[0]


def run_capped(desk):
    """Do all that is due, in 512 MiB and ten seconds of processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        if "sanitized" not in BUILD.name:  # its shadow memory would count
            resource.setrlimit(resource.RLIMIT_DATA, (512 * MIB, 512 * MIB))

    command = [BUILD / "nightdesk", "run", "--once"]
    return subprocess.run(
        command, env=desk.env, preexec_fn=cap, capture_output=True, text=True, timeout=PATIENCE
    )


def laughs():
    lines = (
        f" {b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefghi", "bcdefghij", strict=True)
    )
    return "laughs:\n a: &a [x]\n" + "".join(lines)


YAML_EXCESSES = {
    "aliases are not read": laughs,
    "nested more than 32 deep": lambda: "a: " + "[" * 60_000,
    "more than 50000 values": lambda: "a: [" + "1," * 60_000 + "]\n",
    "longer than 1000 bytes": lambda: "a:\n? " + "k" * 150_000 + "\n: [" + "1," * 49_000 + "]\n",
}


@pytest.mark.parametrize("refusal", YAML_EXCESSES)
def test_yaml_past_a_limit_is_refused_within_the_caps(desk, refusal):
    text = YAML_EXCESSES[refusal]()
    desk.drop(f"---\n{text}\n---\nHello")
    desk.write("tools/a/tool.md", f"---\n{text}\n---\nHello")
    assert run_capped(desk).returncode == 0
    assert notices(desk).count(refusal) == 2

    desk.write("nightdesk.yaml", text)
    assert refusal in run_capped(desk).stderr


def test_events_past_a_limit_are_refused_within_the_caps(desk, model):
    desk.drop("---\na: [" + "1," * MIB + "]\n---\nHello")
    desk.drop("[" * 100_000, name="deep.json")
    desk.drop(json.dumps({"parts": [{"name": "a", "size": 0}] * 1001}) + "\n", name="a.parcel")
    desk.drop("Hello", thread="t" * 1001)
    with (desk / "spool/inbox/new/huge.log").open("w") as huge:
        huge.truncate(1 << 40)
    assert run_capped(desk).returncode == 0
    for refusal in ("256 KiB", "depth", "1000 attachments", "1000 characters", "limit of 64"):
        assert refusal in notices(desk)
    assert model.requests == []


def test_large_files_keep_their_place_in_line_and_are_held_one_at_a_time(desk, model):
    for i in range(10):
        desk.drop(f"large {i}\n" + "." * 20 * MIB, thread="a")
        desk.drop(f"small {i}", thread="a")
    desk.configure(model=desk.config["model"] | {"window": 1_000_000})
    assert run_capped(desk).returncode == 0
    said = re.findall(r"(?:large|small) \d", model.requests[-1].text)
    assert said == [f"{size} {i}" for i in range(10) for size in ["large", "small"]]


def test_a_large_file_that_is_hardly_text_is_kept_as_it_is(desk, model):
    desk.drop(b"\xff" * 30 * MIB, name="a.txt")
    assert run_capped(desk).returncode == 0
    [kept] = (desk / "work/kept").glob("*-a.txt")
    assert kept.name in model.requests[0].last and kept.read_bytes() == b"\xff" * 30 * MIB


def test_an_export_too_large_to_parse_is_data(desk, model):
    desk.drop("[" + "{}," * 3_000_000 + "{}]", name="export.json")
    assert run_capped(desk).returncode == 0
    assert "work/kept/" in model.requests[0].last


@pytest.mark.parametrize(
    ("schema", "value", "result"),
    [
        ({"pattern": "^(a+)+$"}, "a" * 40 + "!", "takes too long"),
        ({"pattern": "[a-z]+@"}, "a" * 200_000 + "!@", "takes too long"),
        ({"not": {"pattern": "^(a+)+$|!"}}, "a" * 40 + "!", "takes too long"),
        ({"pattern": "[a"}, "a", "not a regular expression"),
        ({"pattern": "^(a|b)*$"}, "ab" * 20_000, "it ran"),
        ({"pattern": "b$|^c"}, "a\nab", "it ran"),
        ({"pattern": "^b"}, "a\nb", "must match ^b"),
    ],
    ids=range(7),
)
def test_a_pattern_costs_no_more_than_its_text_is_long(desk, model, schema, value, result):
    desk.tool("a", "echo it ran", risk="L0", parameters={"properties": {"to": schema}})
    desk.configure(model=desk.config["model"] | {"window": 1_000_000})
    model.say(Call("a", to=value))
    desk.drop("Go")
    assert run_capped(desk).returncode == 0
    assert result in model.requests[1].results[0]
