"""Three nodes from scripts/cluster. Needs root and glusterfs-server."""

import ctypes
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, Desk
from ledger import Ledger
from scripted import ScriptedModel

CLONE_NEWNET = 0x40000000
PATIENCE = 900
KINDS = ["pay", "chat", "note", "ping"]


class Cluster:
    def __init__(self, top):
        self.top, self.dir = top, top / "cluster"
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "CLUSTER_DIR": str(self.dir)}
        self.volume = self.dir / "desks"
        # Node 3 is never harmed, so its brick has every file, and looking there adds no load.
        self.brick = self.dir / "3/brick"
        self.servers = {}

    def do(self, *args, **options):
        command = [SOURCE / "scripts/cluster", *map(str, args)]
        return subprocess.run(command, env=self.env, **{"check": True} | options)

    def start(self, node, *args):
        """Start nightdesk on a node."""
        command = [SOURCE / "scripts/cluster", "on", str(node), BUILD / "nightdesk", *args]
        with (self.top / f"node{node}.log").open("a") as log:
            return subprocess.Popen(command, env=self.env, stderr=log)

    def pid_of(self, process):
        """What start() returns is only the way into the node; this is the program."""
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        return int(self.until(children.read_text, "a program to start"))

    def seen_from(self, node, path):
        pid = (self.dir / f"{node}/pid").read_text().strip()
        return Path(f"/proc/{pid}/root{self.volume}/{path}")

    def serve(self, node, folder):
        self.servers[node] = self.start(node, "serve", "--workers=6", self.volume / folder)

    def stop_serving(self):
        for server in self.servers.values():
            os.kill(self.pid_of(server), signal.SIGTERM)
        for server in self.servers.values():
            assert server.wait(PATIENCE) == 0
        self.servers = {}

    def heals(self):
        """Wait until every replica is whole, as an operator does before the next outage."""

        def is_whole():
            heal = ["on", 3, "gluster", "volume", "heal", "desks"]
            self.do(*heal, capture_output=True, check=False)
            time.sleep(2)
            info = self.do(*heal, "info", capture_output=True, text=True, check=False).stdout
            # A supervisor's lock is not taken anew on a brick that returns, so that file lags.
            lagging = [n for n in info.split() if n[0] in "/<" and not n.endswith("/.alive")]
            return info.count("Status: Connected") == 3 and not lagging

        self.until(is_whole, "the volume to heal")

    def until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(0.1)
        return value

    def listen(self):
        """A model server on node 0's network."""
        with open("/run/netns/nightdesk-0") as network:
            assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0
        return ScriptedModel("10.77.0.10")

    def furnish(self, folder, count):
        """Make desks on the local disk, where that is quick, and copy them to the volume."""
        self.seen_from(0, folder).mkdir(0o755)
        with ThreadPoolExecutor(12) as pool:
            return list(pool.map(lambda n: Tenant(self, folder, n), range(count)))


class Tenant:
    """A desk on the volume, with a first job in its inbox, and its ledger."""

    def __init__(self, cluster, folder, number):
        self.cluster, self.name = cluster, f"{folder}/d{number}"
        self.home = cluster.top / self.name
        self.home.mkdir(parents=True)
        self.ledger = Ledger(self.home / "ledger")
        desk = Desk(self.home, cluster.model)
        desk.env["OLLAMA_HOST"] = cluster.model.url.removesuffix("/v1")
        desk.cli("init")
        self.ledger.furnish(desk)
        desk.git("add", "-A")
        desk.git("commit", "-m", "Furnish the desk")
        desk.git("repack", "-adq")
        self.ledger.send(desk, KINDS[number % len(KINDS)])
        target = cluster.seen_from(number % 4, self.name)
        subprocess.run(["cp", "-r", desk.path, target], check=True)
        copy = cluster.volume / self.name
        cluster.do("on", number % 4, "git", "-C", copy, "update-index", "--refresh")

    def at(self, path):
        desk = Desk(self.home, self.cluster.model)
        desk.path, desk.env["NIGHTDESK_DIR"] = path, str(path)
        return desk

    def send(self, node, kind=None):
        kind = kind or random.choice(KINDS)
        return self.ledger.send(self.at(self.cluster.seen_from(node, self.name)), kind)

    def nodes(self):
        """Those that have it on the board."""
        entries = self.cluster.brick.glob(self.name.replace("/", "/.fleet/node*/"))
        return {int(entry.parent.name[len("node")]) for entry in entries}

    def notices(self, start):
        return [text for text in self.ledger.messages.values() if text.startswith(start)]

    def unanswered(self):
        said = ""
        for message in (self.cluster.brick / self.name / "spool/outbox/new").iterdir():
            said += message.read_text().replace("\n", " ")
        return set(self.ledger.jobs) - set(said.split())

    def violations(self):
        """Of a copy, on which no daemon runs: what the fleet has left undone stays so."""
        copy = self.home / "verdict"
        subprocess.run(["cp", "-r", self.cluster.brick / self.name, copy], check=True)
        return [f"{self.name}: {broken}" for broken in self.ledger.violations(self.at(copy))]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("fleet"))
    try:
        cluster.do("up")
        with ThreadPoolExecutor(1) as aside:
            cluster.model = aside.submit(cluster.listen).result()
        with cluster.model:
            yield cluster
    finally:
        cluster.do("down")
