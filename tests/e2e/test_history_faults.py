"""History, forget and timers on their rarer paths."""

import resource
import signal
import subprocess

from harness import BUILD, until


def test_a_damaged_git_index_pauses_history_with_gits_reason(desk):
    desk.write(".git/index", "damaged")
    desk.run()
    assert "read .git/index" in str(desk.texts("notice"))


def test_a_pause_that_lasts_is_reported_by_a_running_daemon(desk):
    desk.git("switch", "-c", "side")
    desk.start()
    assert "not on the branch" in until(lambda: desk.texts("notice"))[0]


def test_forget_says_so_when_the_store_cannot_be_written(desk):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    note = desk.write("memory/notes/a.md", "The key is under the pot.\n")
    desk.run()
    command = [BUILD / "nightdesk", "forget", "--yes", note]
    done = subprocess.run(command, env=desk.env, preexec_fn=limit_files, capture_output=True)
    assert done.returncode and b"File too large" in done.stderr and note.exists()


def test_a_removed_timers_rows_go_after_a_week(desk):
    desk.never_dream()
    desk.travel("2030-01-01T12:00:00Z")
    timer = desk.write("timers/bins.md", "---\ncron: 0 7 * * 1\n---\nBins.\n")
    desk.run()
    timer.unlink()
    desk.run()
    assert "bins" in desk.cli("timers", "bins").stdout
    desk.travel("2030-01-09T12:00:00Z")
    desk.run()
    assert desk.cli("timers", "bins", status=None).returncode
