"""The workload on another runtime: peer.py dbos|langgraph|disk DATABASE MODEL_PORT

Each line of input, "RUNS IN_FLIGHT", is answered with when the first run began and the last
one ended, in nanoseconds on the monotonic clock. Only the chosen runtime is imported.
"""

import ctypes
import json
import os
import socket
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

QUESTION = {"role": "user", "content": "When does the office open?"}
TOOLS = [{"type": "function", "function": {"name": "memory", "parameters": {"type": "object"}}}]
connections = threading.local()


def ask_model(messages):
    """Far leaner than any SDK: one write and one read on a socket that is kept."""
    if not hasattr(connections, "model"):
        connections.model = socket.create_connection(("127.0.0.1", int(sys.argv[3])))
    body = json.dumps({"model": "bench", "tools": TOOLS, "messages": messages}).encode()
    head = b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(body)
    connections.model.sendall(head + body)
    response = connections.model.recv(4096).partition(b"\r\n\r\n")[2]
    return json.loads(response)["choices"][0]["message"]


def read_note(reply):
    call = reply["tool_calls"][0]
    name = os.path.basename(json.loads(call["function"]["arguments"])["path"])
    with open(name) as note:
        return {"role": "tool", "tool_call_id": call["id"], "content": note.read()}


def each(run):
    """A function of (runs, in_flight), from one that makes a single run."""
    pools = {}

    def many(runs, in_flight):
        if runs == 1:
            return run()
        pool = pools.setdefault(in_flight, ThreadPoolExecutor(in_flight))
        for future in [pool.submit(run) for _ in range(runs)]:
            future.result()

    return many


def dbos(url):
    from dbos import DBOS
    from sqlalchemy import Engine, event

    if url.startswith("sqlite"):

        @event.listens_for(Engine, "connect")
        def make_durable(connection, _):
            connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")

    pool = {"pool_pre_ping": False, "pool_size": 64}
    config = {"name": "bench", "system_database_url": url, "db_engine_kwargs": pool}
    DBOS(config=config | {"log_level": "ERROR"})
    think, read = DBOS.step()(ask_model), DBOS.step()(read_note)

    @DBOS.workflow()
    def answer(question):
        messages = [question]
        while (reply := think(messages)).get("tool_calls"):
            messages += [reply, read(reply)]
        return reply["content"]

    DBOS.launch()
    return each(lambda: answer(QUESTION))


def langgraph(path):
    import operator
    import sqlite3
    from typing import Annotated, TypedDict

    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        messages: Annotated[list, operator.add]

    graph = StateGraph(State)
    graph.add_node("think", lambda state: {"messages": [ask_model(state["messages"])]})
    graph.add_node("read", lambda state: {"messages": [read_note(state["messages"][-1])]})
    graph.add_edge(START, "think")
    graph.add_edge("read", "think")
    graph.add_conditional_edges(
        "think", lambda state: "read" if state["messages"][-1].get("tool_calls") else END
    )
    database = sqlite3.connect(path, check_same_thread=False)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
    agent = graph.compile(checkpointer=SqliteSaver(database))

    def run():
        thread = {"configurable": {"thread_id": uuid.uuid4().hex}}
        agent.invoke({"messages": [QUESTION]}, thread, durability="sync")

    return each(run)


def disk(folder):
    """No runtime and no model: the files of a run, and the fewest syncs that keep them."""
    syncfs = ctypes.CDLL(None).syncfs
    for name in "tmp", "new", "cur", "threads", "stage", "out":
        os.makedirs(f"{folder}/{name}", exist_ok=True)
    os.chdir(folder)
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)

    def write(path, size):
        file = os.open(path, os.O_WRONLY | os.O_CREAT)
        os.write(file, bytes(size))
        os.close(file)

    def cycle(names):
        for name in names:
            write(f"tmp/{name}", 50)
            os.rename(f"tmp/{name}", f"new/{name}")
            os.rename(f"new/{name}", f"cur/{name}")
            write(f"stage/{name}", 200)
        syncfs(log)
        os.write(log, bytes(2000 * len(names)))
        os.fdatasync(log)
        for name in names:
            write(f"threads/{name}", 2000)
            os.rename(f"stage/{name}", f"out/{name}")
            os.unlink(f"cur/{name}")

    def many(runs, in_flight):
        for done in range(0, runs, in_flight):
            cycle([f"{time.time_ns()}.{n}" for n in range(min(in_flight, runs - done))])

    return many


def main():
    many = {"dbos": dbos, "langgraph": langgraph, "disk": disk}[sys.argv[1]](sys.argv[2])
    for line in sys.stdin:
        start = time.monotonic_ns()
        many(*map(int, line.split()))
        print(start, time.monotonic_ns(), flush=True)


if __name__ == "__main__":
    main()
