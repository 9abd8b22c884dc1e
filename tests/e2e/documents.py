"""Small files of each format that is read, made by other people's programs where there is one."""

import datetime
import io
import subprocess
import zipfile
from functools import cache

import openpyxl

WORDS = "Grüße: the rent is 1,200 €"

INVITATION = f"""BEGIN:VCALENDAR
VERSION:2.0
METHOD:REQUEST
BEGIN:VTIMEZONE
TZID:W. Europe Standard Time
BEGIN:STANDARD
DTSTART:16010101T030000
TZOFFSETFROM:+0100
TZOFFSETTO:+0100
END:STANDARD
END:VTIMEZONE
BEGIN:VEVENT
SUMMARY:Viewing
DTSTART;TZID=W. Europe Standard Time:20270301T090000
LOCATION:Room 4\\, Main Street
DESCRIPTION:{WORDS[:12]}
 {WORDS[12:].replace(",", chr(92) + ",")}
END:VEVENT
END:VCALENDAR
""".replace("\n", "\r\n")


def pdf(words=WORDS):
    stream = b"BT /F 12 Tf 20 100 Td (%s) Tj ET" % words.encode("cp1252")
    font = b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents 4 0 R"
        b"/Resources<</Font<</F %s>>>>>>" % font,
        b"<</Length %d>>\nstream\n%s\nendstream" % (len(stream), stream),
    ]
    body, table = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    return body + table + b"trailer<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(body)


def by_pandoc(kind, markdown):
    command = ["pandoc", "--quiet", "-f", "markdown", "-t", kind, "-o", "-"]
    return subprocess.run(command, input=markdown.encode(), capture_output=True, check=True).stdout


def workbook():
    book = openpyxl.Workbook()
    book.active.append([WORDS, datetime.date(2027, 3, 1), 0.000001234, 12, 0.155, "=1+1"])
    book.active["D1"].number_format = '0 "days"'
    book.active["E1"].number_format = "0%"
    book.create_sheet("Later").append(["second sheet"])
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def zipped(members, start=b""):
    """A zip with these members, after those of the zip start."""
    with zipfile.ZipFile(saved := io.BytesIO(start), "a", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


@cache
def document(kind):
    """A file of this kind that says WORDS."""
    if kind in ("docx", "odt", "epub", "pptx"):
        return by_pandoc(kind, f"# Lease\n\n{WORDS}\n")
    rtf = "".join(c if c.isascii() else f"\\'{c.encode('cp1252').hex()}" for c in WORDS)
    return {
        "pdf": pdf,
        "xlsx": workbook,
        "rtf": (
            "{\\rtf1\\ansi\\ansicpg1252{\\fonttbl{\\f0\\fcharset0 A;}}\\f0 " + rtf + "}"
        ).encode,
        "html": lambda: f"<meta charset=latin1><script>f()</script><p>{WORDS}".encode("cp1252"),
        "ics": INVITATION.encode,
    }[kind]()


KINDS = ["pdf", "docx", "xlsx", "pptx", "odt", "rtf", "epub", "html", "ics"]
