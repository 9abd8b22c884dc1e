"""Several machines on one GlusterFS volume, some of which fail."""

import itertools
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD
from ledger import answer

DESKS = int(os.environ.get("CLUSTER_DESKS", 100))
TAKEOVER_SECONDS = 10


def tell(text):
    print(f"\n{time.strftime('%T')} {text} (load average {os.getloadavg()[0]:.0f})", flush=True)


def count_jobs(tenants):
    return sum(len(tenant.ledger.jobs) for tenant in tenants)


def come_to_rest(cluster, tenants):
    def rests(tenant):
        return not tenant.unanswered() and (cluster.brick / tenant.name / "spool/asleep").exists()

    cluster.until(lambda: all(map(rests, tenants)), "every desk to answer, and sleep")


class Load(threading.Thread):
    """Keeps two jobs under way, at desk after desk, sent through the given nodes."""

    def __init__(self, tenants, nodes):
        super().__init__()
        self.turns, self.over = zip(tenants, itertools.cycle(nodes)), threading.Event()

    def __enter__(self):
        self.start()

    def __exit__(self, *_):
        self.over.set()
        self.join()

    def run(self):
        busy = []
        while not self.over.wait(0.2):
            if len(busy := [tenant for tenant in busy if tenant.unanswered()]) < 2:
                tenant, node = next(self.turns)
                tenant.send(node)
                busy.append(tenant)


class Hostage:
    """A job whose first model call is not answered until we say so."""

    serials = itertools.count(1000, 1000)  # the model must tell it from every other job

    def __init__(self, cluster, tenant, node):
        self.tenant, self.asked, self.release = tenant, [], threading.Event()
        tenant.ledger.serial = next(self.serials)
        self.job = f"JOB pay t{tenant.ledger.serial + 1}"
        cluster.model.otherwise = self.answer
        tenant.send(node, "pay")
        cluster.until(lambda: self.asked, "the job to start")

    def answer(self, request):
        if self.job in request.last:
            self.asked.append(time.monotonic())
            if len(self.asked) == 1:
                self.release.wait()
        return answer(request)


def fail_node(cluster, how, node, spares):
    """Return how long it took another node to go on with a run that this one had."""
    while (hostage := Hostage(cluster, next(spares), node)).tenant.nodes() != {node}:
        hostage.release.set()
    # So that the fault finds it between commits and effects, too.
    for kind in ["note", "pay", "ping", "pay"]:
        hostage.tenant.send(node, kind)
    time.sleep(random.random() / 2)
    failed = time.monotonic()
    cluster.do(how, node)
    cluster.until(lambda: hostage.tenant.nodes() - {node}, "another node to take the desk")
    taken = time.monotonic() - failed
    cluster.until(lambda: len(hostage.asked) > 1, "it to go on with the run")
    hostage.release.set()
    resumed = hostage.asked[1] - failed
    tell(
        f"{how} node {node}: another has the desk after {taken:.1f} s, the run after {resumed:.1f}"
    )
    return resumed


def test_an_unsafe_mount_is_refused(cluster):
    (tenant,) = cluster.furnish("unsafe", 1)
    place = cluster.top / "careless"
    place.mkdir()

    def exam(top):
        commands = [["run", "--once"], ["doctor", "--offline"], ["serve", top / "unsafe"]]
        for command in commands:
            run = ["on", 0, BUILD / "nightdesk", "-d", top / tenant.name, *command]
            done = cluster.do(*run, check=False, capture_output=True, text=True, timeout=120)
            assert done.returncode == 78, done
            yield done.stdout + done.stderr

    cluster.do("on", 0, "mount", "-t", "glusterfs", "10.77.0.11:/desks", place)
    assert all("attribute-timeout=0" in said for said in exam(place))
    cluster.do("on", 0, "umount", place)

    setting = ["on", 3, "gluster", "--mode=script", "volume", "set", "desks"]
    cluster.do(*setting, "client.strict-locks", "off")
    try:
        options = "-oattribute-timeout=0,entry-timeout=0"
        cluster.do("on", 0, "mount", "-t", "glusterfs", options, "10.77.0.11:/desks", place)
        assert all("client.strict-locks on" in said for said in exam(place))
        cluster.do("on", 0, "umount", place)
    finally:
        cluster.do(*setting, "client.strict-locks", "on")


def test_a_daemon_hears_other_machines_and_does_nothing_once_it_has_lost_its_lease(cluster):
    (tenant,) = cluster.furnish("lease", 1)
    desk, inbox = cluster.volume / tenant.name, cluster.brick / tenant.name / "spool/inbox/new"

    def run_on_node_2():
        """Once every brick has let go of the lock."""
        while (status := cluster.start(2, "run", "--once", "-d", desk).wait()) == os.EX_TEMPFAIL:
            assert time.monotonic() < deadline
        assert status == 0

    deadline = time.monotonic() + 300
    former = cluster.start(1, "run", "-d", desk)
    tenant.send(2, "pay")
    cluster.until(lambda: not tenant.unanswered(), "the answer")
    with (cluster.seen_from(2, tenant.name) / "spool/inbox/new/slow.md").open("wb", 0) as slow:
        for letter in f"{tenant.ledger.expect('chat')}\n":
            slow.write(letter.encode())
            os.fsync(slow.fileno())
            time.sleep(0.2)
    cluster.until(lambda: not tenant.unanswered(), "the answer to what was written slowly")

    os.kill(cluster.pid_of(former), signal.SIGSTOP)
    cluster.do("cut", 1)
    tenant.send(2, "pay")
    run_on_node_2()
    cluster.do("heal", 1)
    cluster.until(lambda: os.path.exists(cluster.seen_from(1, tenant.name)), "node 1 to be back")
    tenant.send(1, "pay")
    os.kill(cluster.pid_of(former), signal.SIGCONT)
    former.send_signal(signal.SIGCONT)
    assert former.wait(120) == os.EX_IOERR
    assert len(os.listdir(inbox)) == 1

    run_on_node_2()
    assert tenant.violations() == []
    cluster.heals()


def test_a_burst_is_answered_by_one_two_and_three_nodes(cluster):
    tenants, each = cluster.furnish("speed", 6), 20

    def feed(job):
        tenant, node = job
        for _ in range(each):
            tenant.send(node, "chat")

    for nodes in ([1], [1, 2], [1, 2, 3]):
        logs = [cluster.top / f"node{node}.log" for node in nodes]
        for node, log in zip(nodes, logs, strict=True):
            log.write_text("")
            cluster.serve(node, "speed")
        cluster.until(lambda logs=logs: all("serving" in n.read_text() for n in logs), "the nodes")
        come_to_rest(cluster, tenants)
        start = time.monotonic()
        with ThreadPoolExecutor(len(tenants)) as pool:
            list(pool.map(feed, zip(tenants, itertools.cycle(nodes))))
        cluster.until(lambda: not any(t.unanswered() for t in tenants), "the answers")
        rate = len(tenants) * each / (time.monotonic() - start)
        come_to_rest(cluster, tenants)
        cluster.stop_serving()
        runs = [log.read_text().count(" run thread=") for log in logs]
        tell(f"{len(nodes)} nodes: {rate:.1f} events/s; runs that each reported: {runs}")
    assert [broken for tenant in tenants for broken in tenant.violations()] == []


def test_nothing_is_lost_or_done_twice_when_nodes_die_and_are_cut_off(cluster):
    tenants = cluster.furnish("faults", DESKS)
    for node in (1, 2, 3):
        cluster.serve(node, "faults")
    come_to_rest(cluster, tenants)
    tell(f"{DESKS} desks have done a job each, and sleep")

    spares, others = itertools.cycle(tenants[:8]), itertools.cycle(tenants[8:])
    with Load(others, [2, 3]):
        takeovers = [fail_node(cluster, "kill", 1, spares)]
    cluster.do("boot", 1)
    cluster.serve(1, "faults")
    come_to_rest(cluster, tenants)
    cluster.heals()

    with Load(others, [1, 3]):
        takeovers.append(fail_node(cluster, "cut", 2, spares))
        cluster.do("heal", 2)
        cluster.until(lambda: os.path.exists(cluster.seen_from(2, "faults")), "node 2 to be back")
    for _ in range(3):
        next(others).send(2)
    come_to_rest(cluster, tenants)
    cluster.stop_serving()

    tell(f"{count_jobs(tenants)} jobs were acknowledged")
    assert [broken for tenant in tenants for broken in tenant.violations()] == []
    tell("no promise was broken")
    assert [notice for tenant in tenants for notice in tenant.notices("History")] == []
    assert max(takeovers) < TAKEOVER_SECONDS
