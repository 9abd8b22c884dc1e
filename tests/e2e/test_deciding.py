"""Deciding by git, and two people by their SSH keys."""

import shutil
import subprocess

import pytest
from gated import ask_to_publish, closed, published
from harness import until
from scripted import Call


def ssh_keygen(desk, *args):
    subprocess.run(["ssh-keygen", "-q", *args], env=desk.env, check=True, capture_output=True)


@pytest.fixture
def keys(desk):
    """Alice and Bob are approvers, "me" is the owner, and Eve is nobody."""
    paths = {name: desk.home / f"{name}.key" for name in ["alice", "bob", "me", "eve"]}
    for path in paths.values():
        ssh_keygen(desk, "-t", "ed25519", "-N", "", "-f", path)
    approvers = {
        name: {"key": (desk.home / f"{name}.key.pub").read_text().strip(), "owner": name == "me"}
        for name in ["alice", "bob", "me"]
    }
    desk.configure(approvers=approvers)
    return paths


def commit_move(desk, request, name, cwd=None, key=None, folder="approved"):
    desk.git("mv", f"approvals/pending/{request.name}", f"approvals/{folder}/", cwd=cwd)
    signing = ["-c", "gpg.format=ssh", "-c", f"user.signingkey={key}", "-c", "commit.gpgsign=1"]
    desk.git("-c", f"user.name={name}", *(signing if key else []), "commit", "-am", "Yes", cwd=cwd)


def clone(desk, name):
    push = f"remote.origin.push=HEAD:refs/heads/decide/{name}"
    desk.git("clone", "-q", "--no-local", "-c", push, desk.path, desk.home / name)
    return desk.home / name


def at_rest(desk):
    until(lambda: desk.git("--no-optional-locks", "status", "--porcelain") == "")


def verifiable(desk, request):
    """Run the commands that the closed file gives; return whom they name."""
    lines = [line for line in closed(desk, request).text.splitlines() if "-Y verify" in line]
    for line in lines:
        subprocess.run(line, shell=True, cwd=desk.path, env=desk.env, check=True)
    return sorted(line.split()[4] for line in lines)


@pytest.mark.parametrize("running", [True, False])
def test_git_mv_and_commit_is_recorded_under_the_committer(desk, model, running):
    request = ask_to_publish(desk)
    if running:
        desk.start()
    commit_move(desk, request, "Carol")
    if running:
        until(lambda: desk.texts("reply"))
        desk.stop()
    desk.run()
    assert len(published(desk)) == 1
    assert closed(desk, request)["by"] == ["Carol"]
    assert desk.git("status", "--porcelain") == ""


def test_a_clone_decides_again_and_again_while_the_desk_commits(desk, model):
    desk.start()
    theirs = clone(desk, "carol")
    for turn, folder in enumerate(["approved", "rejected", "approved"]):
        request = ask_to_publish(desk, Call("publish", title=str(turn)))
        at_rest(desk)
        desk.git("pull", "--ff-only", cwd=theirs)
        desk.drop("Something else.", thread="other")
        until(lambda: len(desk.texts("reply")) == 2 * turn + 1)  # noqa: B023
        (theirs / "nightdesk.yaml").write_text("policy: {L2: allow}\n")
        commit_move(desk, request, "Carol", cwd=theirs, folder=folder)
        desk.git("push", cwd=theirs)
        until(lambda: len(desk.texts("reply")) == 2 * turn + 2)  # noqa: B023
        assert closed(desk, request).items() >= {"by": ["Carol"], "decision": folder}.items()
    assert published(desk) == [{"title": "0"}, {"title": "2"}]
    assert "allow" not in (desk / "nightdesk.yaml").read_text()


def test_a_request_that_another_branch_lacks_is_not_rejected(desk, model):
    desk.git("branch", "earlier")
    request = ask_to_publish(desk)
    desk.git("checkout", "earlier")
    assert not request.exists()
    desk.run()
    desk.git("checkout", "-")
    desk.decide(request)
    desk.run()
    assert len(published(desk)) == 1


def test_a_pushed_edit_is_issued_anew_and_not_run(desk, model):
    request = ask_to_publish(desk)
    theirs = clone(desk, "carol")
    copy = theirs / "approvals/pending" / request.name
    copy.write_text(copy.read_text().replace("title: Hello", "title: Hi"))
    commit_move(desk, request, "Carol", cwd=theirs)
    desk.git("push", cwd=theirs)
    desk.run()
    assert published(desk) == []
    assert [entry["args"] for entry in desk.json("pending")] == [{"title": "Hi"}]


def test_two_people_approve_by_signed_pushes(desk, model, keys):
    request = ask_to_publish(desk, risk="L3")
    for name in "alice", "bob":
        assert published(desk) == []
        theirs = clone(desk, name)
        commit_move(desk, request, "Anyone", cwd=theirs, key=keys[name])
        desk.git("push", cwd=theirs)
        desk.run()
    assert len(published(desk)) == 1
    assert verifiable(desk, request) == ["alice", "bob"]


def test_an_approver_who_can_push_cannot_be_the_owner_as_well(desk, model, keys):
    request = ask_to_publish(desk, risk="L3")
    for name, key in ("signed", keys["alice"]), ("unsigned", None), ("unknown", keys["eve"]):
        theirs = clone(desk, name)
        commit_move(desk, request, "Owner", cwd=theirs, key=key)
        desk.git("push", cwd=theirs)
        desk.run()
    assert published(desk) == [] and "1 of 2" in request.read_text()
    assert sum("must be signed" in text for text in desk.texts("notice")) == 2

    desk.decide(request)
    desk.run()
    assert closed(desk, request)["by"] == ["alice", "owner"]


def test_the_owner_is_one_person_however_they_decide(desk, model, keys):
    request = ask_to_publish(desk, risk="L3")
    assert "1 of 2" in desk.cli("approve", request.stem).stdout
    desk.run()
    assert "1 of 2" in request.read_text()
    assert "1 of 2" in desk.cli("pending").stdout
    desk.cli("approve", "--key", keys["me"], request.stem, status=77)

    ssh_keygen(desk, "-Y", "sign", "-n", "nightdesk-approve", "-f", keys["me"], request)
    desk.decide(request.with_suffix(".md.sig"))
    desk.decide(request)
    desk.run()
    for key in None, keys["eve"]:
        commit_move(desk, request, "alice", key=key)
        desk.run()
    assert published(desk) == []
    assert sum("counts once" in text for text in desk.texts("notice")) == 4

    commit_move(desk, request, "Anyone", key=keys["alice"])
    desk.run()
    assert len(published(desk)) == 1
    assert closed(desk, request)["by"] == ["owner", "alice"]


def test_an_approver_with_only_a_copy_signs_it(desk, model, keys):
    request = ask_to_publish(desk, risk="L3")
    copy = desk.home / "mailed.md"
    copy.write_bytes(request.read_bytes().replace(b"\n", b"\r\n"))
    desk.cli("approve", "-d", desk.home / "none", "--key", keys["alice"], copy)
    desk.cli("approve", "--signature", f"{copy}.sig", request.stem)
    desk.cli("approve", "--key", keys["alice"], request.stem, status=77)
    desk.cli("approve", "--key", keys["eve"], request.stem, status=77)
    assert "2 of 2" in desk.cli("approve", "--key", keys["bob"], request.stem).stdout
    desk.run()
    assert len(published(desk)) == 1
    assert verifiable(desk, request) == ["alice", "bob"]


def test_a_signature_counts_only_for_what_was_signed(desk, model, keys):
    other = ask_to_publish(desk, Call("publish", title="Harmless"), thread="other")
    request = ask_to_publish(desk)
    for name, source, command in [("a", other, "approve"), ("b", request, "reject")]:
        copy = shutil.copy(source, desk.home / f"{name}.md")
        desk.cli(command, "--key", keys["alice"], copy)
        shutil.copy(f"{copy}.sig", desk / f"approvals/approved/{request.stem}.{name}.sig")
    desk.write(f"approvals/approved/{request.stem}.c.sig", "approved, honestly")
    desk.run()
    assert published(desk) == []
    assert len(desk.texts("notice")) == 3
    assert [entry["votes"] for entry in desk.json("pending")] == [[], []]


def test_one_signed_rejection_ends_it(desk, model, keys):
    request = ask_to_publish(desk, risk="L3")
    desk.cli("approve", "--always", request.stem, status=77)
    desk.cli("reject", "--key", keys["bob"], request.stem)
    desk.run()
    assert closed(desk, request).items() >= {"decision": "rejected", "by": ["bob"]}.items()


def test_the_vote_of_a_removed_approver_lapses(desk, model, keys):
    request = ask_to_publish(desk, risk="L3")
    desk.cli("approve", "--key", keys["alice"], request.stem)
    desk.run()
    desk.configure(approvers={"bob": desk.config["approvers"]["bob"]})
    desk.decide(request)
    desk.run()
    assert published(desk) == []
    assert desk.json("pending")[0]["votes"] == ["owner"]


def test_read_does_not_ask_for_a_request_that_has_been_decided(desk, model):
    request = ask_to_publish(desk, Call("publish", title="Hello"))
    assert f"nightdesk approve {request.stem}" in desk.cli("read", "--keep").stdout
    desk.decide(request)
    desk.run()
    shown = desk.cli("read").stdout
    assert "title: Hello" in shown and "nightdesk approve" not in shown
    assert f"no longer open: see approvals/closed/{request.name}" in shown
