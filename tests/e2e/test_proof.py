"""A quick, seeded share of the trials in tests/proof/."""

import os
import subprocess

import pytest
from harness import SOURCE

PROOF = SOURCE / "tests/proof"


def prove(trial):
    done = subprocess.run([PROOF / "prove", *trial.split()], capture_output=True, text=True)
    if done.returncode == os.EX_UNAVAILABLE:
        pytest.skip(done.stdout.strip())
    assert not done.stderr, done.stderr
    return done


@pytest.mark.parametrize(
    "trial",
    [
        "calls crash 1",
        "calls EIO 2 --scenes work send forget backup renewal",
        "calls ENOSPC 2 --scenes files webhook restore upgrade",
        "calls crash 1 --cut ext4 --scenes files background forget backup restore",
        "calls lapse 4",
        "kills 30",
        "stalls reject compact",
        "cuts ext4 12",
        "cuts xfs 12",
        "full ext4 5",
    ],
)
def test_the_promises_hold(trial):
    done = prove(trial)
    assert done.returncode == 0 and "violations: 0" in done.stdout, done.stdout


def test_without_syncs_a_power_cut_breaks_them():
    done = prove("cuts ext4 12 --no-sync")
    assert done.returncode == 1 and "violations: 0" not in done.stdout, done.stdout
