"""The recipes, run as their manual page prints them."""

import json
import os
import re
import signal
import subprocess
import textwrap
from contextlib import contextmanager, suppress

import pytest
from examples import stand_in
from harness import BUILD, SOURCE, until

from web import free_port

PAGE = (SOURCE / "man/nightdesk-recipes.7.md").read_text()
AWKWARD = 'it\'s \\n "$(touch made)" 100% grün'


def recipe(name):
    """The block that follows the paragraph which names this file."""
    block = re.search(rf"`{re.escape(name)}`[^\n]*:\n\n((?:    .*\n|\n)+)", PAGE)[1]
    return textwrap.dedent(block).strip() + "\n"


def script(desk, name):
    path = desk.home / name
    path.write_text(recipe(name))
    path.chmod(0o755)
    return path


def run(desk, *command, check=True, **options):
    return subprocess.run(
        command, env=desk.env, text=True, stdout=subprocess.PIPE, check=check, **options
    ).stdout


@contextmanager
def running(desk, *command):
    with subprocess.Popen(command, env=desk.env, cwd=desk.home, start_new_session=True) as child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGINT if "unshare" in command else signal.SIGKILL)


def working(desk):
    stand_in(desk, "nightdesk", f'exec "{BUILD}/nightdesk" "$@"')


def crash_after_sending(desk, bridge):
    """The event is on disk, but the bridge stops before it can acknowledge it."""
    stand_in(desk, "nightdesk", f'"{BUILD}/nightdesk" "$@"; exit 74')
    with running(desk, bridge) as child:
        until(lambda: child.poll() is not None, "the bridge to give up")
    assert len(list((desk / "spool/inbox/new").iterdir())) == 1
    working(desk)


def heard(desk):
    desk.run()
    return "\n".join(request.last for request in desk.model.requests)


@pytest.fixture
def sql(desk):
    (programs,) = SOURCE.glob("build/peers/postgresql/usr/lib/postgresql/*/bin")
    data = desk.home / "pg"
    desk.env |= {"PGHOST": str(data), "PGUSER": "owner", "PGDATABASE": "postgres"}
    desk.env["PATH"] = f"{programs}:{desk.env['PATH']}"
    # PostgreSQL is not for root, which CI is.
    user = ["unshare", "--map-user=65534", "--map-group=65534"]
    run(desk, *user, "initdb", "--no-sync", "-A", "trust", "-U", "owner", data)
    with running(desk, *user, "postgres", "-D", data, "-k", data, "-h", "", "-F"):
        until(lambda: "accepting" in run(desk, "pg_isready", check=False))
        yield lambda text: run(desk, "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", input=text)


def test_each_database_change_is_one_event_whenever_it_was_made(desk, sql):
    sql("CREATE TABLE orders (item text);" + recipe("changes.sql"))
    sql("INSERT INTO orders VALUES ('while nobody listened')")
    bridge = script(desk, "postgres-bridge")
    crash_after_sending(desk, bridge)
    with running(desk, bridge):
        until(lambda: not sql("TABLE desk_events"))
        sql(f"INSERT INTO orders VALUES ($x${AWKWARD}$x$)")
        until(lambda: not sql("TABLE desk_events"))
    text = heard(desk)
    assert text.count("while nobody listened") == 1
    assert text.count(json.dumps(AWKWARD, ensure_ascii=False)) == 1


def test_each_queued_message_is_one_event(desk):
    port = str(free_port())
    desk.env["REDIS_URL"] = f"redis://127.0.0.1:{port}"
    # Debian's redis-server is a link to this program, which goes by its name.
    server = desk.home / "redis-server"
    server.symlink_to("/usr/bin/redis-check-rdb")

    def redis(*words):
        return run(desk, "redis-cli", "-p", port, "--json", *words, check=False)

    def settled():
        (group,) = json.loads(redis("XINFO", "GROUPS", "jobs"))
        return group["pending"] == group["lag"] == 0

    with running(desk, server, "--bind", "127.0.0.1", "--port", port, "--save", ""):
        until(lambda: "PONG" in redis("PING"))
        redis("XADD", "jobs", "*", "text", "while nobody listened")
        bridge = script(desk, "redis-bridge")
        crash_after_sending(desk, bridge)
        with running(desk, bridge):
            until(settled)
            redis("XADD", "jobs", "*", "text", AWKWARD)
            until(settled)
    text = heard(desk)
    assert text.count("while nobody listened") == 1
    assert text.count(json.dumps(AWKWARD, ensure_ascii=False)) == 1
