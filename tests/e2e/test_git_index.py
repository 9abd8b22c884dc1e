"""The index that the daemon writes is the one that git would."""

import shutil

import pytest


@pytest.mark.parametrize("version", [2, 3, 4])
def test_edits_of_every_shape_leave_the_index_equal_to_the_branch(desk, version):
    long = "/".join(["d" * 200] * 2)
    for name in ("a", "a.md", "a-b/c", "b/c", "b/d/e", "b0", "gone", "é", f"{long}/x", f"{long}z"):
        desk.write(f"docs/{name}", name)
    desk.run()
    desk.git("update-index", f"--index-version={version}")
    if version == 3:
        desk.git("update-index", "--skip-worktree", "docs/b0")

    (desk / "docs/a").unlink()
    (desk / "docs/gone").unlink()
    shutil.rmtree(desk / "docs/b")
    for name in ("a/now-a-folder", "b", "a.md", "0", "zz", f"{long}/y"):
        desk.write(f"docs/{name}", "new")
    (desk / "docs/zz").chmod(0o755)
    desk.run()

    staged = desk.git("ls-files", "--format=%(objectmode) blob %(objectname)\t%(path)")
    assert staged == desk.git("ls-tree", "-r", "HEAD") and "docs/a/now-a-folder" in staged
    assert desk.git("status", "--porcelain") == ""
    assert ("S docs/b0" in desk.git("ls-files", "-t")) == (version == 3)
    desk.git("fsck", "--strict")
