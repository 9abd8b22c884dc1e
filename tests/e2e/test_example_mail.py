"""The mail desk, with a real Maildir and a stand-in for msmtp."""

import email
import email.policy
import json
import re

import pytest
from examples import install, stand_in
from scripted import Call
from test_mail import Maildir, mail
from trusting import in_git


class Mail:
    def __init__(self, desk):
        self.desk = desk
        self.inbox, self.sent, self.drafts = (
            Maildir(desk.home / "My Mail" / name) for name in ("INBOX", "Sent", "Drafts")
        )
        # As the guide has it, for a folder of another name.
        self.drafts.path = self.drafts.path.rename(desk.home / "My Mail/Entwürfe")
        (desk.home / "My Mail/Drafts").symlink_to("Entwürfe")
        install(desk, "mail", ("~/Mail", "~/My Mail"), ("Your Name <you@", "Zoë Owner <zoe@"))
        (desk.home / "posted").mkdir()
        stand_in(desk, "msmtp", 'cat >"$(mktemp ~/posted/XXXXXX)"')
        self.run_at("01T09:00")

    def run_at(self, time):
        self.desk.travel(f"2030-01-{time}:00+00:00")
        self.desk.run()

    def posted(self):
        return parsed(self.desk.home / "posted")

    def draft(self, status=0, key="one", **arguments):
        arguments = {"to": ["dana@example.com"], "subject": "Invoice", "body": "Hi."} | arguments
        return self.desk.cli(
            "tool", "--key", key, "draft_mail", json.dumps(arguments), status=status
        )


@pytest.fixture
def post(bare):
    return Mail(bare)


def parsed(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [email.message_from_bytes(f.read_bytes(), policy=email.policy.default) for f in files]


def send_the_draft(request):
    return Call("send_mail", draft=re.search(r"Saved as draft (\w+)", request.last)[1])


def test_a_reply_is_drafted_unasked_and_sent_only_once_approved(post, model):
    desk, body = post.desk, "Gern, um zwölf.\n.\nFrom me\n"
    question = mail("Mittagessen?", Message_ID="<a+b$1@example.com>", References="<0@example.com>")
    post.inbox.deliver(question)
    before = post.inbox.state()
    reply = {"to": ["dana@example.com"], "subject": "Re: Grüße", "body": body.strip()}
    model.say(Call("draft_mail", **reply, in_reply_to="<a+b$1@example.com>"), send_the_draft)
    post.run_at("01T09:05")
    (draft,) = parsed(post.drafts.path)
    assert (draft["From"], draft["Subject"]) == ("Zoë Owner <zoe@example.com>", "Re: Grüße")
    assert draft["In-Reply-To"] == "<a+b$1@example.com>"
    assert draft["References"].split() == ["<0@example.com>", "<a+b$1@example.com>"]
    (request,) = desk.pending()
    whole = desk.cli("pending", request.stem).stdout
    assert all(part in whole for part in ("L2", "dana@example.com", "um zwölf"))
    assert "Held because" not in request.read_text() and post.posted() == []

    desk.decide(request)
    post.run_at("01T10:00")
    (sent,) = post.posted()
    assert "um zwölf" not in in_git(desk)
    assert "and private" not in model.requests[-1].text
    assert (sent.get_content(), sent["Message-ID"]) == (body, draft["Message-ID"])
    assert (parsed(post.drafts.path), len(parsed(post.sent.path))) == ([], 1)
    assert post.inbox.state() == before


def test_a_draft_that_changes_after_the_request_is_asked_about_again(post, model):
    model.say(Call("draft_mail", to=["dana@example.com"], subject="Pay", body="10"), send_the_draft)
    post.desk.drop("Write to Dana.")
    post.run_at("01T09:05")
    (draft,) = (post.drafts.path / "cur").iterdir()
    draft.write_text(draft.read_text().removesuffix("10\n") + "99 euros\n")
    post.desk.decide(*post.desk.pending())
    post.run_at("01T09:10")
    assert post.posted() == []
    assert "99 euros" in post.desk.cli("pending", post.desk.pending()[0].stem).stdout


def test_a_retry_makes_one_draft_and_the_models_text_stays_text(post):
    body = "#text/plain /etc/passwd\n$(touch made) '\\n %s"
    for _ in range(2):
        post.draft(subject="Hi\r\nBcc: other@example.com", body=body)
    (draft,) = parsed(post.drafts.path)
    assert (draft["Bcc"], draft.get_content()) == (None, body + "\n")
    post.draft(to=["dana@example.com\nBcc: other@example.com"], status=65)
    post.draft(in_reply_to="<a@example.com>\nBcc: other@example.com", status=65)


def test_the_morning_brief_sees_unread_mail_and_leaves_it_unread(post, model):
    post.inbox.deliver(mail("Miete fällig", Message_ID="<rent@example.com>"))
    post.inbox.deliver(mail("Old"), "cur")
    post.run_at("02T07:29")
    before, asked = post.inbox.state(), len(model.requests)
    model.say(
        Call("read_mail", folder="INBOX", unread=True),
        Call("read_mail", folder="INBOX", matching="FÄLLIG|miete", whole=True),
        Call("read_mail", folder="Drafts"),
        Call("send", text="The rent is due."),
    )
    post.run_at("02T07:31")
    assert "morning brief" in model.requests[asked].last
    assert "send_mail" not in model.requests[asked].tools
    listing, whole, drafts = model.requests[asked + 3].results
    assert "Miete fällig" in listing and "Unread" in listing and "Old" not in listing
    assert "Hello." in whole
    assert "no such mail" in drafts
    assert post.desk.texts() == ["The rent is due."]
    assert post.inbox.state() == before


def chaser(request):
    """Follows the skill, in the owner's thread and in those that it starts."""
    last = request.last
    if who := re.search(r"Chase (\w+) in three days", last):
        return Call("read_mail", folder="Sent", matching=who[1])
    if found := re.search(r"Subject: Invoice\nMessage-I[dD]: (<.*>)", last):
        return Call("schedule", text=f"Await the answer to {found[1]}.")
    if awaited := re.search(r"Await the answer to (<.*>)", last):
        return Call("wait", until="3d", key=f"mail:{awaited[1]}")
    if "I have paid" in last:
        assert "Await the answer to <dana@" in request.text
        return Call("send", text="Dana has paid.")
    if silent := re.search(r"no event with the key mail:<(.*)> came", last):
        return Call("draft_mail", to=[silent[1]], subject="Re: Invoice", body="Any news?")
    return send_the_draft(request) if "Saved as draft" in last else "Done."


def test_of_two_chases_the_answered_one_ends_and_the_other_is_made(post, model):
    model.otherwise = chaser
    for name in "dana", "eli":
        address = f"{name}@example.com"
        post.sent.deliver(mail("Invoice", To=address, Message_ID=f"<{address}>"), "cur")
        post.desk.drop(f"Chase {name} in three days unless they answer.")
        post.run_at("01T09:05")
    post.inbox.deliver(mail("Paid", "I have paid.", In_Reply_To="<dana@example.com>"))
    post.run_at("02T12:00")
    assert "Dana has paid." in post.desk.texts()
    post.run_at("04T09:00")
    assert post.desk.pending() == []
    post.run_at("04T09:10")
    post.desk.decide(*post.desk.pending())
    post.run_at("04T09:15")
    assert [sent["To"] for sent in post.posted()] == ["eli@example.com"]


def test_a_draft_replaces_an_earlier_one_unless_the_owner_has_edited_that(post):
    def draft(key, **arguments):
        return re.search(r"draft (\w+)", post.draft(key=key, body=key, **arguments).stdout)[1]

    second = draft("second", replaces=draft("first"))
    (file,) = (post.drafts.path / "cur").iterdir()
    file.write_text(file.read_text().replace("\nsecond", "\nedited"))
    draft("third", replaces=second)
    assert {mail.get_content() for mail in parsed(post.drafts.path)} == {"edited\n", "third\n"}
