"""What the tests of trust share: a web server, a private note, and one turn of talk."""

from scripted import Call

PIN = "48151623"
VIEW_PIN = Call("memory", command="view", path="/memories/private/pin.md")


def keep_pin(desk):
    desk.write("memory/private/pin.md", f"My PIN is {PIN}.\n")


def fetch(url):
    return Call("fetch", url=url)


def turn(desk, text, *script, **front):
    """The owner says text, and the model answers by script. Returns the open requests."""
    desk.model.say(*script)
    desk.drop(text, **front)
    desk.run()
    return desk.json("pending")


def decide(desk, *options, then=("Done.",), verb="approve"):
    """Decide the one open request; the model goes on by then. Returns the open requests."""
    (request,) = desk.json("pending")
    desk.model.say(*then)
    desk.cli(verb, *options, request["id"])
    desk.run()
    return desk.json("pending")


def in_git(desk):
    """Every object in the repository, as text, and every file that git would add."""
    stored = desk.git(
        "cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)"
    )
    names = [line.split()[0] for line in stored.splitlines()]
    files = desk.git("ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    texts = [(desk / name).read_text() for name in files if (desk / name).is_file()]
    return "\n".join([desk.git("show", *names), *files, *texts])


def network_tool(desk, name, script, **front):
    """An L0 tool that may use the network, though it need not."""
    desk.tool(name, script, **{"risk": "L0", "hosts": ["api.example.com"]} | front)
