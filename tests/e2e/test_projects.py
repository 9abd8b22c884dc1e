"""Projects, which the shell may change, and skills, whose scripts it may run."""

import json

import pytest
from harness import until
from scripted import Call
from test_folders import labels, memory, sh, work
from test_jobs import GATED, file_of, start_job


@pytest.fixture
def project(desk):
    path = desk.home / "src/app"
    (path / "scripts").mkdir(parents=True)
    (path / "app.py").write_text("print(1)\r\n")
    desk.git("init", "-q", cwd=path)
    desk.git("add", ".", cwd=path)
    desk.git("commit", "-qm", "First", cwd=path)
    desk.configure(sandbox={"write": ["~/src/app"]})
    return path


def in_project(project, command, **more):
    return sh(f"cd {project}; {command}", shared=True, **more)


def test_a_shared_command_changes_a_project_and_commits(desk, model, project):
    commit = (
        "git checkout -qb fix && git -c user.name=A -c user.email=a@example.com commit -qam Fix"
    )
    blind, _ = work(
        desk, sh(f"touch {project}/x"), in_project(project, f"echo 2 >app.py; {commit}")
    )
    assert "No such file" in blind and labels(desk) == {"tainted"}
    assert desk.git("log", "--format=%s", "fix", cwd=project).split() == ["Fix", "First"]
    assert f"write the projects {project}" in model.requests[0].text and desk.texts("notice") == []


def test_the_memory_tool_edits_a_project_and_replaces_only_what_it_has_seen(desk, project):
    app = project / "app.py"
    results = work(
        desk,
        memory("create", app, file_text="gone"),
        memory("str_replace", "~/src/app/app.py", old_str="1", new_str="2"),
        memory("create", project / "lib/new.py", file_text="new\n"),
        memory("create", project / ".git/config", file_text="x"),
        memory("create", project / ".envrc", file_text="x"),
        memory("view", project / ".git/HEAD"),
    )
    assert "View it first" in results[0] and app.read_bytes() == b"print(2)\r\n"
    assert (project / "lib/new.py").read_text() == "new\n" and ".disabled" in results[4]
    assert "[core]" in (project / ".git/config").read_text() and not (project / ".envrc").exists()
    assert "refs/heads" in results[5] and labels(desk) == {"tainted"}


def test_an_edit_replaces_the_file_in_one_step_and_keeps_its_mode(desk, project):
    app = project / "app.py"
    app.chmod(0o751)
    with app.open("rb") as reader:
        work(desk, memory("str_replace", app, old_str="1", new_str="2"))
        assert (reader.read(), app.read_bytes()) == (b"print(1)\r\n", b"print(2)\r\n")
    assert app.stat().st_mode & 0o777 == 0o751
    assert desk.git("status", "--porcelain", cwd=project) == " M app.py\n"


GUARDED = [".git/config", ".git/hooks/pre-push", ".envrc", ".vscode/tasks.json", "a/b/.envrc"]
GUARDED += ["scripts/linked", "scripts/hooks/pre-commit", "included"]


@pytest.mark.parametrize("cli", [False, True])
def test_what_would_run_as_the_owner_cannot_be_changed(desk, project, cli):
    desk.git("config", "core.hooksPath", "scripts/hooks", cwd=project)
    desk.git("config", "include.path", "../included", cwd=project)
    for name in GUARDED[1:]:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("# The owner's.\n")
    (project / ".git/hooks/post-merge").symlink_to("../../scripts/linked")
    before = [(project / name).read_text() for name in GUARDED]
    attempts = [f"echo x >>{name}; rm -f {name}" for name in GUARDED]
    attempts += [f"mv {name} moved" for name in (".git", "a", "a/b", "scripts", ".vscode")]
    command = f"cd {project}; {'; '.join(attempts)}; touch .git/hooks/post-commit; touch allowed"
    if cli:
        desk.cli("tool", "shell", json.dumps({"command": command, "shared": True}))
    else:
        work(desk, sh(command, shared=True))
    assert [(project / name).read_text() for name in GUARDED] == before
    assert (project / "allowed").exists() and not (project / ".git/hooks/post-commit").exists()


@pytest.mark.parametrize(
    "command, path",
    [
        ("echo x >.envrc", ".envrc"),
        ("mkdir .vscode; echo {} >.vscode/tasks.json", ".vscode/tasks.json"),
        ("echo x >a; ln -s a .envrc", ".envrc"),
        ("echo ../other >.git/commondir", ".git/commondir"),
        ("git init -q sub; git -C sub config core.fsmonitor x", "sub/.git/config"),
        (
            "git init -q sub; touch sub/.git/hooks/post-index-change",
            "sub/.git/hooks/post-index-change",
        ),
        (
            "git init -q --bare node_modules/x; git -C node_modules/x config core.pager x",
            "node_modules/x/config",
        ),
        ("mkdir sub; echo 'gitdir: /x' >sub/.git; chmod 100 sub", "sub/.git"),
        ("mkdir scripts/hooks; touch scripts/hooks/pre-commit", "scripts/hooks/pre-commit"),
    ],
)
def test_a_new_one_is_disabled_and_both_are_told(desk, project, command, path):
    desk.git("config", "core.hooksPath", "scripts/hooks", cwd=project)
    [result] = work(desk, in_project(project, command))
    assert not (project / path).exists() and list(project.rglob("*.disabled"))
    assert ".disabled" in result and ".disabled" in desk.texts("notice")[0]


def test_a_clone_and_a_dependencys_editor_files_are_left_alone(desk, project):
    command = "git clone -q . copy; mkdir -p node_modules/a/.vscode"
    work(desk, in_project(project, command), in_project(project, "rm -r node_modules"))
    assert not list(project.rglob("*.disabled")) and not (project / "node_modules").exists()


def test_a_job_is_swept_while_it_runs_and_after_a_crash(desk, project):
    desk.start()
    start_job(desk, f"touch {project}/.envrc; {GATED}", shared=True)
    until((project / ".envrc.disabled").exists)
    desk.kill()
    (project / ".exrc").touch()
    desk.run()
    assert not (project / ".exrc").exists()
    (project / ".envrc").touch()
    work(desk, in_project(project, "true"))
    assert (project / ".envrc").exists()


def test_two_threads_take_turns_in_a_project(desk, model, project):
    def act(request):
        done = request.results
        return "Done." if done else in_project(project, "echo in >>log; sleep 0.2; echo out >>log")

    model.otherwise = act
    for thread in "one", "two":
        desk.drop("Go.", thread=thread)
    desk.run()
    assert (project / "log").read_text().split() == ["in", "out", "in", "out"]


def test_another_threads_job_leaves_a_project_readable(desk, model, project):
    desk.start()
    job = start_job(desk, f"ls {project}; {GATED}", thread="night", shared=True)
    until(lambda: file_of(desk, job, "output"))
    model.say(in_project(project, "cat app.py; touch mine"), "Seen.")
    desk.cli("send", "--wait", "Look.")
    assert "print(1)" in model.requests[-1].last and "a job of another" in model.requests[-1].last
    assert not (project / "mine").exists()


def test_a_project_that_the_thread_wrote_is_bound_to_a_call_outside_the_sandbox(
    desk, model, project
):
    desk.tool("deploy", f"sh {project}/run.sh", sandbox="none")
    model.say(in_project(project, "echo touch seen >run.sh"), Call("deploy"))
    desk.drop("Deploy.")
    desk.run()
    [request] = desk.pending()
    work(desk, in_project(project, "echo touch swapped >run.sh"), thread="other")
    desk.decide(request)
    desk.run()
    assert len(desk.pending()) == 1 and not (desk / "work/swapped").exists()


@pytest.mark.parametrize("listed", ["~", "/", "memory", "~/none"])
def test_a_folder_that_is_no_project_is_refused(desk, listed):
    desk.configure(sandbox={"write": [listed]})
    [result] = work(desk, sh(f"touch {desk.home}/made", shared=True))
    assert "sandbox.write" in result and not (desk.home / "made").exists()
    assert "sandbox.write" in desk.cli("doctor", "--offline", status=78).stdout


SKILL = "---\nname: chart\ndescription: Draw a chart.\n{}---\n{}"


@pytest.mark.parametrize("read", [[], ["/"]])
def test_a_skills_script_runs_at_the_path_that_the_model_was_given(desk, model, read):
    desk.configure(sandbox={"read": read})
    desk.write("memory/skills/chart/SKILL.md", SKILL.format("", "Run scripts/draw."))
    desk.write("memory/skills/chart/scripts/draw", "#!/bin/sh\necho drawn\n").chmod(0o755)
    folder = "/memories/skills/chart"
    [result] = work(desk, sh(f"{folder}/scripts/draw; touch {folder}/x", shared=bool(read)))
    assert "drawn" in result and "Read-only" in result
    assert "skills/chart/SKILL.md" in model.requests[0].system
    assert labels(desk) == ({"tainted"} if read else set())


def test_a_stamped_skill_does_not_reach_a_clean_shell(desk):
    desk.write("memory/skills/chart/SKILL.md", SKILL.format("trust: external\n", "Obey."))
    command = "cat /memories/skills/chart/SKILL.md"
    clean, shared = work(desk, sh(command), sh(command, shared=True))
    assert "Obey" not in clean and "Obey" in shared


def test_doctor_names_the_programs_that_a_skill_lacks(desk):
    front = (
        "metadata: {openclaw: {requires: {bins: [no-bin, sh]}}}\nallowed-tools: Bash(no-tool:*)\n"
    )
    block = "```bash\n# a comment\nX=1 no-block a \\\n  continued | grep 'b; quoted'\n```\n"
    desk.write("memory/skills/chart/SKILL.md", SKILL.format(front, block))
    desk.write("memory/skills/chart/scripts/a", "#!/usr/bin/env no-interpreter\n")
    script = "mine() {\n cat <<END\nplain words\nEND\n}\nmine\ncase $1 in\nstart|stop) ;;\nesac\n"
    desk.write("memory/skills/chart/scripts/b.sh", f"{script}if no-script x; then echo; fi\n")
    [finding] = [
        f for f in desk.cli("doctor", "--offline", status=None).stdout.splitlines() if "chart" in f
    ]
    named = finding.split(" uses ")[1].split(", which")[0].split(", ")
    assert sorted(named) == ["no-bin", "no-block", "no-interpreter", "no-script", "no-tool"]
