"""Documents and legacy text become text, however they arrive."""

import re
import shutil
import subprocess
from email.message import EmailMessage

import pytest
import test_fetch
from documents import INVITATION, KINDS, WORDS, by_pandoc, document, pdf, zipped
from harness import until
from scripted import Call, Reply

fetch, site = test_fetch.fetch, test_fetch.site


def shown(desk, model, name, content):
    """What the model is shown of a dropped file."""
    model.say(Call("silent"))
    desk.write(f"spool/inbox/new/{name}", content)
    desk.run()
    return model.requests[-1].text


def kept(desk):
    return [path.read_bytes() for path in (desk / "work/kept").iterdir()]


def mail(body, content_type, subject=b"Hello"):
    return b"From: a@example.com\nSubject: %s\nContent-Type: %s\n\n%s\n" % (
        subject,
        content_type,
        body,
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_document_is_read_dropped_mailed_fetched_and_among_the_knowledge(desk, model, site, kind):
    content = document(kind)
    assert WORDS in shown(desk, model, f"Lease.{kind.upper()}", content)
    assert content in kept(desk)

    message = EmailMessage()
    message["From"] = "a@example.com"
    message.set_content("See the file.")
    message.add_attachment(content, "application", "octet-stream", filename=f"lease.{kind}")
    assert WORDS in shown(desk, model, "a.eml", message.as_bytes())

    url = site.page(f"/lease.{kind}", content, Content_Type="application/octet-stream")
    assert WORDS in fetch(desk, model, url)[0]

    desk.write(f"memory/knowledge/lease.{kind}", content)
    [hit] = [hit for hit in desk.json("search", "rent") if "knowledge" in hit["path"]]
    assert WORDS in hit["text"] and hit["trust"] == "external"


def test_the_daemon_finds_a_document_and_the_model_views_it(desk, model):
    vault = desk.home / "vault"
    vault.mkdir()
    desk.configure(knowledge=[str(vault)])
    desk.start()
    (vault / "lease.docx").write_bytes(document("docx"))
    (vault / "list.txt").write_bytes("The rent of the garage".encode("utf-16"))
    path = str(vault / "lease.docx")
    model.say(Call("search", query="rent"), Call("memory", command="view", path=path), "Done.")
    desk.drop("What is the rent?")
    until(desk.texts)
    found, viewed = model.requests[-1].results
    assert WORDS in found and "the garage" in found and f"\t{WORDS}" in viewed


def test_an_attachment_is_read_before_the_next_message(desk, model):
    (desk.home / "scan").write_bytes(document("docx"))
    model.say("Read.", "Read.")
    desk.cli("send", "--attach", "scan", "First")
    desk.cli("send", "Second")
    desk.run()
    text = model.requests[-1].text
    assert text.index("First") < text.index(WORDS) < text.index("Second")


def test_a_pdf_goes_as_text_and_as_a_file_and_a_scan_is_named(desk, model):
    assert f"[Page 1]\n{WORDS}" in shown(desk, model, "a.pdf", pdf())
    assert model.requests[-1].media == [("application/pdf", pdf())]
    assert "may be a scan" in shown(desk, model, "b.pdf", pdf(""))


def test_a_pdf_from_a_tool_can_be_viewed_as_text(desk, model):
    desk.tool("invoice", 'cat "$(dirname "$0")/a.pdf"', risk="L0")
    desk.write("tools/invoice/a.pdf", pdf())

    def view(request):
        path = re.search(r"kept as (\S+)]\n\[View that file", request.results[-1])[1]
        return Call("memory", command="view", path=path)

    model.say(Call("invoice"), view, "Done.")
    desk.drop("Get it.")
    desk.run()
    assert WORDS in model.requests[-1].results[-1]


def test_cells_keep_their_values(desk, model):
    text = shown(desk, model, "a.xlsx", document("xlsx"))
    assert f'"{WORDS}",2027-03-01,1.234e-06,12,15.5%,=1+1' in text
    assert "## Later\nsecond sheet" in text


def test_slides_come_in_order_with_their_tables_and_notes(desk, model):
    slides = "".join(f"# Title {n}\n\n" for n in range(1, 12))
    last = "| a | b |\n|---|---|\n| 1 | 2 |\n\n::: notes\nSay this.\n:::\n"
    text = shown(desk, model, "a.pptx", by_pandoc("pptx", slides + last))
    assert "## Slide 2\nTitle 2" in text
    assert "## Slide 11\nTitle 11\na | b \n1 | 2\nNotes: Say this." in text


def test_rtf_is_read_in_its_code_page(desk, model):
    rtf = r"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0\fcharset204 A;}}\f0 \'c4\'e0 \u-10179?\u-8704?}"
    bare = rtf.encode().replace(rb"\'e0", b"\xe0")
    assert "Да 😀" in shown(desk, model, "a.rtf", bare)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is used only if it is there")
def test_libreoffice_reads_the_older_formats(desk, model):
    (desk.home / "a.xlsx").write_bytes(document("xlsx"))
    command = ["soffice", "--headless", "--convert-to", "xls", "a.xlsx"]
    subprocess.run(command, cwd=desk.home, env=desk.env, capture_output=True, check=True)
    assert f'"{WORDS}",2027-03-01' in shown(
        desk, model, "a.xls", (desk.home / "a.xls").read_bytes()
    )


@pytest.mark.parametrize(
    "content, reason",
    [
        (lambda: document("docx")[:3000], "damaged"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(100), "password"),
        (lambda: zipped({"word/big.xml": bytes(17 << 20)}, document("docx")), "limit of 16 MiB"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name_and_kept(desk, model, content, reason):
    content = content()
    text = shown(desk, model, "a.docx", content)
    assert "cannot be read as text" in text and reason in text and content in kept(desk)


def test_the_owner_names_converters_which_run_in_the_sandbox(desk, model):
    desk.write("secrets/KEY", "not-for-converters\n")
    script = desk.home / "shout"
    script.write_text('#!/bin/sh\ntr a-z A-Z <"$1"\n')
    script.chmod(0o755)
    look = f"cat {desk.path}/secrets/KEY || echo hidden"
    desk.configure(convert={".abc": [str(script), "$1"], "application/pdf": look})
    assert "QUIET WORDS" in shown(desk, model, "a.ABC", "quiet words")
    assert "==> a.pdf <==\nhidden" in shown(desk, model, "a.pdf", pdf())


def test_a_converter_is_stopped_at_its_time_limit_and_the_file_is_kept(desk, model):
    # It finds the alarm set to at most 30 seconds, and has it ring early.
    hurry = "import signal as s; assert 0 < s.setitimer(0, 0.01)[0] <= 30; s.pause()"
    desk.configure(convert={"abc": f"exec python3 -S -c '{hurry}'"})
    assert "longer than the limit of 30 seconds" in shown(desk, model, "a.abc", "Slow.")
    assert b"Slow." in kept(desk)


@pytest.mark.parametrize("end", ["\r", " \r\n", "\t \n"])
def test_a_calendar_is_read_whatever_its_lines_end_in(desk, model, end):
    lines = [
        "BEGIN:VCALENDAR",
        "BEGIN:VEVENT",
        "DTSTART:20270301T090000Z",
        "SUMMARY:Tea with " + end.strip(" \t") + " Ann",
        "END:VEVENT",
        "END:VCALENDAR",
    ]
    text = shown(desk, model, "a.ics", "".join(line + end for line in lines))
    assert "## Tea with Ann\nStarts: 2027-03-01 09:00 UTC" in text


def test_a_table_in_an_undeclared_charset_is_kept_and_the_cause_is_named(desk, model):
    content = "name;sum\r\nMüller;5 €\r\n".encode("cp1252")
    text = shown(desk, model, "a.csv", content)
    assert "This was not UTF-8: bad bytes were replaced, from line 2 on" in text
    assert content in kept(desk) and "/work/kept/" in text


def test_a_missing_converter_is_said_once(desk, model):
    desk.configure(convert={"pdf": "no-such-converter"})
    desk.write("memory/knowledge/c.pdf", pdf())
    for name in ("a.pdf", "b.pdf"):
        assert "no-such-converter is not installed" in shown(desk, model, name, pdf())
    [notice] = desk.texts("notice")
    assert "no-such-converter is not installed" in notice
    assert "install no-such-converter" in desk.cli("search", "rent", status=None).stderr

    desk.configure(convert={})
    assert any("c.pdf" in hit["path"] for hit in desk.json("search", "rent"))


def test_without_a_sandbox_mail_waits_and_a_document_is_only_kept(desk, model):
    path, desk.env["PATH"] = desk.env["PATH"], str(desk.home)
    (desk.home / "git").symlink_to(shutil.which("git"))
    desk.write("spool/inbox/new/a.eml", mail(b"It can wait.", b"text/plain"))
    assert "no sandbox" in shown(desk, model, "a.docx", document("docx"))
    assert not list((desk / "spool/inbox/dead").iterdir())

    desk.env["PATH"] = path
    model.say(Call("silent"))
    desk.run()
    assert "It can wait." in model.requests[-1].text


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig"])
def test_a_csv_with_a_bom_is_the_same_as_in_utf8(desk, model, encoding):
    text = shown(desk, model, "a.csv", "name;sum\r\nZoë;12 €\r\n".encode(encoding))
    assert "name;sum\nZoë;12 €" in text and "replaced" not in text


def test_where_bytes_are_replaced_the_original_is_kept(desk, model, site):
    note, body, page = b"Gr\xfc\xdfe", b"Stra\xdfe", b"<p>caf\xe9"
    model.say("Hello.")
    desk.drop(note)
    desk.run()
    assert "bad bytes were replaced" in model.requests[-1].text
    assert not desk.messages()[-1].get("trust")
    assert "were replaced" in shown(desk, model, "a.eml", mail(body, b"text/plain; charset=utf-8"))
    assert "were replaced" in fetch(desk, model, site.page("/page", page))[0]
    assert {note, body + b"\n", page} <= set(kept(desk))


def test_an_invitation_has_its_title_time_and_place(desk, model):
    message = EmailMessage()
    message["From"] = "a@example.com"
    message.set_content("Please come.")
    message.add_alternative(INVITATION, subtype="calendar")
    message.add_attachment(INVITATION.encode(), "application", "ics", filename="invite.ics")
    text = shown(desk, model, "a.eml", message.as_bytes())
    assert text.count("## Viewing") == 1 and "Place: Room 4, Main Street" in text
    assert "Starts: 2027-03-01 09:00 W. Europe Standard Time (2027-03-01 08:00 UTC)" in text


def test_a_long_line_can_be_viewed_to_its_end(desk, model):
    desk.write("memory/knowledge/a.json", "x" * 20000 + "MIDDLE" + "x" * 20000)
    vault = desk.home / "vault"
    shutil.copytree(desk / "memory/knowledge", vault)
    desk.configure(knowledge=[str(vault)])
    view = Call("memory", command="view", path=str(vault / "a.json"), view_range=[2, 2])
    model.say(Reply(view), "Done.")
    desk.drop("Read it.")
    desk.run()
    assert "MIDDLE" in model.requests[-1].results[-1]
