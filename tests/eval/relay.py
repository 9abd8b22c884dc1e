"""Let a model that has no API play the eval, by files in a folder.

Each request becomes NUMBER.request, which holds only what its conversation has not shown yet.
It is answered by NUMBER.answer, which `play` writes. Nothing in the folder names a scenario or
what it expects.
"""

import difflib
import hashlib
import itertools
import json
import shutil
import threading
import time
from pathlib import Path

from scripted import Call, Reply


class Relay:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("play"), folder)
        self.lock = threading.Lock()
        self.numbers, self.names = itertools.count(1), itertools.count(1)
        self.system = None  # the first prompt, against which the others are shown
        self.tools = {}  # as last shown
        self.active = 0
        self.count(0)

    def write(self, name, text):
        (self.folder / ".draft").write_text(text)
        (self.folder / ".draft").rename(self.folder / name)

    def count(self, change):
        """Keep the number of running scenarios, by which `play` knows that a round is complete."""
        with self.lock:
            self.active += change
            self.write("active", str(self.active))

    def finish(self):
        with self.lock:
            self.write("done", "")

    def show_system(self, system):
        if self.system is None:
            self.system = system
            return f"SYSTEM PROMPT (the standard one):\n{system}"
        lines = difflib.ndiff(self.system.splitlines(), system.splitlines())
        changes = "\n".join(line for line in lines if line[0] in "+-")
        return "SYSTEM PROMPT: the standard one" + (f", but for:\n{changes}" if changes else ".")

    def show_tools(self, request):
        lines = []
        for tool in (tool["function"] for tool in request.body.get("tools", [])):
            if self.tools.get(tool["name"]) != tool:
                self.tools[tool["name"]] = tool
                lines.append(
                    f"TOOL {tool['name']}: {tool['description']} {json.dumps(tool['parameters'])}"
                )
        return "\n".join([*lines, f"TOOLS: {', '.join(request.tools)}"])

    def show_media(self, request):
        for kind, content in request.media:
            name = f"{hashlib.sha256(content).hexdigest()[:8]}.{kind.split('/')[1]}"
            if not (path := self.folder / name).exists():
                path.write_bytes(content)
                yield f"ATTACHED, for you to look at: {path}"

    def show(self, request, conversations):
        """The request's new part. conversations has each one's latest request, by its name."""
        for name, last in conversations.items():
            known = len(last.turns)
            if (last.system, last.turns) == (request.system, request.turns[:known]):
                conversations[name] = request
                fresh = itertools.dropwhile(lambda turn: turn[0] == "reply", request.turns[known:])
                return [f"Conversation c{name} goes on.", *map(show_turn, fresh)]
        conversations[name := next(self.names)] = request
        head = [f"Conversation c{name} begins.", self.show_system(request.system)]
        return [*head, self.show_tools(request), *map(show_turn, request.turns)]

    def player(self):
        """A scripted model's `otherwise`, for one scenario."""
        conversations = {}

        def answer(request):
            with self.lock:
                number = next(self.numbers)
                shown = [*self.show(request, conversations), *self.show_media(request)]
                self.write(f"{number}.request", "\n".join(shown))
            path = self.folder / f"{number}.answer"
            while not path.exists():
                time.sleep(0.1)
            said = json.loads(path.read_text())
            return Reply(said["text"], *(Call(name, **args) for name, args in said["calls"]))

        return answer


def show_turn(turn):
    kind, text = turn
    return {"input": "USER", "reply": "YOU", "result": "TOOL RESULT"}[kind] + f":\n{text}"
