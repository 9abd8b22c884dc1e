"""A machine that is not ours: AppArmor, old libraries and Ollama's library, all simulated."""

import subprocess

import pytest
import vendors
from harness import BUILD, SOURCE
from scripted import Call

DENIALS = [
    "bwrap: setting up uid map: Permission denied",
    "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted",
]
MAIL = "From: ann@example.com\nSubject: Lunch\nMessage-ID: <1@example.com>\n\nAt noon?\n"


def fake(desk, name, script):
    """Put a program before the system's."""
    program = desk.home / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    desk.env["PATH"] = f"{program.parent}:/usr/bin:/bin"
    return program


def run(desk, *command):
    return subprocess.run(command, env=desk.env, cwd=SOURCE, capture_output=True, text=True)


@pytest.mark.parametrize("denial", DENIALS)
def test_a_denied_sandbox_is_named_with_its_remedy_and_mail_waits(bare, model, denial):
    bwrap = fake(bare, "bwrap", f"echo '{denial}' >&2; exit 1")
    remedy = "apparmor/profile install"
    assert remedy in bare.cli("init").stdout
    assert remedy in bare.cli("doctor", "--offline", status=69).stdout

    bare.configure(policy={"shell": "allow"})
    model.say(Call("shell", command="true"), "It does not run.")
    bare.drop("Try the shell.")
    bare.drop(MAIL, name="lunch.eml")
    bare.run()
    assert remedy in bare.texts("notice")[0] and bare.json("status")["dead_events"] == 0

    bwrap.unlink()
    bare.run()
    assert "At noon?" in model.requests[-1].text


@pytest.fixture
def ubuntu(bare):
    """A root with user namespaces restricted, and all packages installed."""
    root = bare.home / "root"
    for folder in ("etc/apparmor.d", "proc/sys/kernel"):
        (root / folder).mkdir(parents=True)
    (root / "proc/sys/kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    bare.env["DESTDIR"] = str(root)
    fake(bare, "sudo", 'exec "$@"')
    fake(bare, "apt-get", "exit 1")
    fake(bare, "apparmor_parser", 'echo "$1" >>"$HOME/parser.log"')
    fake(bare, "dpkg-query", "case $3 in *Version*) echo 9:9 ;; *) echo installed ;; esac")
    return root


def test_setup_installs_the_profile_once_and_only_where_it_is_needed(bare, ubuntu):
    profile, theirs = ubuntu / "etc/apparmor.d/nightdesk-bwrap", ubuntu / "etc/apparmor.d/theirs"
    theirs.write_text("profile bwrap /usr/bin/bwrap flags=(attach_disconnected) {}\n")
    assert run(bare, "scripts/setup").returncode == 0 and not profile.exists()
    theirs.unlink()
    assert [run(bare, "scripts/setup").returncode for _ in "12"] == [0, 0]
    assert "userns," in profile.read_text()
    run(bare, "skel/apparmor/profile", "remove")
    assert (bare.home / "parser.log").read_text() == "--replace\n--remove\n"
    assert not profile.exists()


def test_old_libraries_stop_setup_and_make_at_once_with_the_versions(bare, ubuntu):
    fake(bare, "dpkg-query", "exit 1")
    fake(bare, "apt-cache", 'case $2 in libcurl*) echo "  Candidate: 7.81.0-1ubuntu1" ;; esac')
    setup = run(bare, "scripts/setup")
    assert setup.returncode == 69 and "7.85 or later, and this system has 7.81" in setup.stderr

    fake(bare, "pkg-config", "exit 1")
    make = run(bare, "make", f"B={bare.home}/build")
    assert "needs libcurl 7.85 and GLib 2.74" in make.stderr and ".c" not in make.stdout


OLLAMA = """case $1 in
serve) echo "$OLLAMA_CONTEXT_LENGTH" >"$HOME/window"; echo "Listening on $OLLAMA_HOST"
    exec sleep 60 ;;
show) [ "$2" = smollm2-starter ] || [ -f "$HOME/$2" ] ;;
pull) [ ! -f "$HOME/refusal" ] || { cat "$HOME/refusal" >&2; exit 1; }; touch "$HOME/$2" ;;
esac"""


@pytest.fixture
def ollama(bare, model):
    """A stand-in for the program, whose server is the scripted model. Gives its home."""
    fake(bare, "ollama", OLLAMA)
    bare.env["NIGHTDESK_MODEL_PORT"] = model.url.split(":")[2].removesuffix("/v1")
    vendors.as_ollama(model, 16384, **{"qwen3:4b-instruct": {}, "smollm2-starter:latest": {}})
    home = bare.home / ".cache/nightdesk"
    home.mkdir(parents=True)
    yield home
    run(bare, "scripts/local-model", "stop")


def test_the_default_model_is_pulled_and_the_starter_stands_in_if_that_fails(bare, ollama):
    (ollama / "refusal").write_text("Error: pull model manifest: no such host")
    served = run(bare, "scripts/local-model", "serve")
    assert served.stdout.split()[1] == "smollm2-starter" and "starter instead" in served.stderr

    (ollama / "refusal").unlink()
    assert run(bare, "scripts/local-model", "serve").stdout.split()[1] == "qwen3:4b-instruct"
    assert (ollama / "qwen3:4b-instruct").exists() and (ollama / "window").read_text() == "16384\n"


def test_a_model_that_needs_a_newer_ollama_is_explained(bare, ollama):
    (ollama / "refusal").write_text("Error: pull model manifest: 412:\nThe model requires more.")
    refused = run(bare, "scripts/local-model", "serve", "newest")
    assert refused.returncode == 69 and "newest needs a newer Ollama" in refused.stderr


@pytest.mark.skipif(BUILD != SOURCE / "build", reason="scripts/try uses the plain build")
def test_try_gets_an_answer_from_the_default_model_and_again_after_a_stop(bare, ubuntu, ollama):
    fake(bare, "make", "true")
    bare.env["OLLAMA_HOST"] += "/nothing/here"
    for _ in "12":
        tried = run(bare, "scripts/try")
        assert tried.returncode == 0 and "The answer\nok\n" in tried.stdout, tried.stderr
        assert run(bare, "scripts/local-model", "status").returncode == 0
        run(bare, "scripts/local-model", "stop")
    assert {request.model for request in bare.model.requests} == {"qwen3:4b-instruct"}
