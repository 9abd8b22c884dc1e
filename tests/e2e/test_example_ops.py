"""The ops desk, on a server whose journal, disks and systemd are stand-ins."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from examples import install, stand_in
from harness import BUILD
from scripted import Call, Reply

SYSTEMCTL = """case $1 in
--failed) cat ~/failed ;;
restart) echo "$2" >>~/restarted; : >~/failed ;;
is-active) echo active ;;
esac"""


@pytest.fixture
def ops(bare):
    logs = bare.home / "log"
    (logs / "nginx").mkdir(parents=True)
    (logs / "nginx/error.log").write_text("started\nworker exited on signal 9\n" + "idle\n" * 9000)
    install(bare, "ops", ("/var/log, /var/cache", str(logs)))
    declaration = bare / "tools/logs/tool.md"
    declaration.write_text(declaration.read_text().replace("/var/log", str(logs)))
    for name in "failed", "restarted", "journal", "disks":
        (bare.home / name).touch()
    stand_in(bare, "nightdesk", f'exec "{BUILD}/nightdesk" "$@"')
    stand_in(bare, "systemctl", SYSTEMCTL)
    stand_in(bare, "sudo", 'shift; exec "$@"')
    stand_in(bare, "journalctl", "cat ~/journal")
    stand_in(bare, "df", "echo Filesystem Size Used Available Capacity Mounted; cat ~/disks")
    return bare


def cron(desk, check):
    """Run the crontab's own line for a check."""
    (line,) = [
        x for x in (desk / "cron/crontab").read_text().splitlines() if f"report {check}" in x
    ]
    subprocess.run(line.split(maxsplit=5)[5], shell=True, env=desk.env, check=True)


def restarted(desk):
    return (desk.home / "restarted").read_text().split()


def test_a_quiet_server_costs_no_model_call(ops, model):
    (ops.home / "disks").write_text("/dev/sda1 100 42 58 42% /\n")
    for check in "logs", "disks", "units":
        cron(ops, check)
    ops.run()
    assert (model.requests, ops.messages()) == ([], [])


def test_two_thousand_routine_events_become_a_few_messages(ops, model):
    model.otherwise = lambda request: (
        "done" if "Sent." in request.last else Call("send", text="Failed logins, as usual.")
    )
    (ops.home / "journal").write_text("sshd: invalid user u0000\n")
    cron(ops, "logs")
    (event,) = (ops / "spool/inbox/new").iterdir()
    name, content = event.name, event.read_bytes()
    ops.run()
    for n in range(1, 2000):
        copy = content.replace(b"user u0000", b"user u%04d" % n)
        (ops / f"spool/inbox/new/{n:04}{name}").write_bytes(copy)
    ops.run()
    assert len(ops.messages()) == 1
    ops.travel((datetime.now(UTC) + timedelta(minutes=61)).isoformat())
    ops.run()
    seen = "\n".join(request.last for request in model.requests)
    assert seen.count("invalid user") == 2000
    assert len(ops.messages()) <= 5
    assert len(model.requests) <= 10


def test_a_full_disk_is_one_alert_a_day_and_is_looked_into(ops, model):
    stand_in(ops, "date", "echo 2030-01-01")
    (ops.home / "disks").write_text("/dev/sda1 100 42 58 42% /\n/dev/sdb1 100 97 3 97% /var\n")
    model.say(Call("disk", path=str(ops.home / "log")), Call("send", text="It is nginx's log."))
    cron(ops, "disks")
    cron(ops, "disks")
    ops.run()
    assert "/var is 97% full" in model.requests[0].last
    assert "42%" not in model.requests[0].last
    assert "nginx/error.log" in model.requests[1].last
    assert ops.texts() == ["It is nginx's log."]
    assert len(model.requests) == 3


def test_a_failed_unit_is_investigated_and_restarted_by_rule(ops, model):
    (ops.home / "failed").write_text("nginx.service loaded failed failed\n")
    model.say(
        Reply(Call("health"), Call("logs"), Call("logs", file="nginx/error.log", containing="SIG")),
        Call("restart", unit="nginx"),
        Call("send", text="nginx was killed, and runs again."),
    )
    cron(ops, "units")
    ops.run()
    health, files, lines, state = (text.strip() for text in model.requests[2].results)
    assert "nginx.service loaded failed" in health
    assert (files, lines, state) == ("nginx/error.log", "worker exited on signal 9", "active")
    assert restarted(ops) == ["nginx.service"]
    (message,) = ops.messages()
    assert message["did"] == ["health", "logs", "restart"]


def test_anything_else_asks(ops, model):
    model.say(
        Reply(Call("restart", unit="postgresql"), Call("host_shell", command="touch ~/cleaned"))
    )
    ops.drop("Mend it.")
    ops.run()
    assert (restarted(ops), (ops.home / "cleaned").exists()) == ([], False)
    assert len(ops.pending()) == 2
    for request in ops.pending():
        ops.decide(request)
    ops.run()
    assert (restarted(ops), (ops.home / "cleaned").exists()) == (["postgresql.service"], True)


def test_a_fourth_restart_in_a_day_asks(ops, model):
    model.say(*[Call("restart", unit="nginx")] * 4)
    ops.drop("Keep it up.")
    ops.run()
    assert (len(restarted(ops)), len(ops.pending())) == (3, 1)


def test_arguments_stay_text_and_logs_shows_only_logs(ops):
    (ops.home / "private").write_text("not a log")
    for arguments in {"file": "../private"}, {"containing": "'; touch made; '$(touch made)"}:
        assert "not a log" not in ops.cli("tool", "logs", json.dumps(arguments)).stdout
    assert list(ops.home.rglob("made")) == []
    for unit in "--help", "nginx sshd", "nginx\n", "*":
        ops.cli("tool", "restart", json.dumps({"unit": unit}), status=65)
    assert restarted(ops) == []
