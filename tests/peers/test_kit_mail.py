"""The mail kit, against Dovecot; and a new desk's way to its first brief."""

import re
import subprocess
from datetime import UTC, datetime

import pytest
from adding import add, refused, use
from examples import stand_in
from kit_servers import PASSWORD, USER, dovecot, radicale
from scripted import Call


@pytest.fixture
def account(bare):
    stand_in(bare, "systemctl", 'echo "$@" >>~/systemctl.log')
    with dovecot(bare) as account:
        yield account


def fetch_mail(desk):
    """Does what the user timer would."""
    (unit,) = desk.home.glob(".config/systemd/user/nightdesk-mail-*.service")
    assert f"--user enable --now {unit.stem}.timer" in (desk.home / "systemctl.log").read_text()
    keys = dict(re.findall(r"(\w+)=(.*)", unit.read_text()))
    subprocess.run(
        keys["ExecStart"].split(), cwd=keys["WorkingDirectory"], env=desk.env, check=True
    )


def test_a_wrong_password_certificate_or_folder_is_named(desk, account):
    options = "mail", *account.options
    assert "password" in refused(desk, *options, stdin="wrong", status=77)
    assert "--ca names" in refused(desk, *options[:-2], stdin=PASSWORD, status=69)
    no_smtp = "--smtp", f"smtps://{account.options[3]}"
    assert "SMTP at" in refused(desk, *options, *no_smtp, stdin=PASSWORD, status=69)
    assert "not empty" in refused(desk, *options, "--maildir", desk.home, status=73)
    assert not (desk.home / ".local").exists() and not (desk.home / ".config").exists()


def test_new_mail_is_answered_with_a_copy_and_an_attachment(desk, account, model):
    account.deliver("Old")
    sender = "--from", "Zoë Lee <ann@example.com>"
    add(desk, "mail", *account.options, *sender, stdin=f"{PASSWORD}\n")
    assert PASSWORD not in desk.git("log", "-p") and not (desk / "timers/brief.md").exists()
    desk.run()
    assert model.requests == []

    content = bytes(range(256))
    file = desk.write("work/kept/Grüße 1.pdf", content)
    reply = {"to": ["dana@example.com"], "cc": ["eli@example.com"], "subject": "Re: Invoice"}
    outside = [str(desk / "tools/draft_mail/run")]
    assert "no file in" in use(desk, "draft_mail", **reply, body="", attachments=outside, status=1)
    model.say(
        Call("draft_mail", **reply, body="Bitte schön.", attachments=[str(file)]),
        lambda request: Call("send_mail", draft=re.search(r"as draft (\w+)", request.last)[1]),
    )
    account.deliver("Invoice")
    fetch_mail(desk)
    desk.run()
    (request,) = desk.pending()
    shown = "Cc: eli@example.com", "Bitte schön.", "Grüße 1.pdf, 256 bytes"
    whole = desk.cli("pending", request.stem).stdout
    assert [part for part in shown if part not in whole] == []
    fetch_mail(desk)
    assert (account.count("Drafts"), account.sent) == (1, [])

    desk.decide(request)
    desk.run()
    ((recipients, sent),) = account.sent
    assert (recipients, sent["From"]) == (["dana@example.com", "eli@example.com"], sender[1])
    (attached,) = sent.iter_attachments()
    assert (attached.get_filename(), attached.get_content()) == (file.name, content)
    fetch_mail(desk)
    counts = account.count("Drafts"), account.count("Sent Items"), account.count("INBOX", "UNSEEN")
    assert counts == (0, 1, 2)


def test_five_commands_lead_to_a_first_brief(bare, account, model):
    model.say(
        Call("read_mail", folder="INBOX", unread=True),
        Call("read_calendar", days=2),
        lambda request: Call("send", text=" and ".join(re.findall("Rent|Dentist", request.text))),
    )
    account.deliver("Rent")
    with radicale(bare) as dav:
        dav.put("a", "SUMMARY:Dentist", f"DTSTART;VALUE=DATE:{datetime.now(UTC):%Y%m%d}")
        bare.cli("init")
        bare.cli("add", "calendar", "--url", dav.url, "--user", USER, stdin=PASSWORD)
        bare.cli("add", "mail", *account.options, stdin=PASSWORD)
        bare.cli("add", "brief")
        assert "Rent and Dentist" in bare.cli("timers", "--run", "brief").stdout
    assert bare.pending() == []
