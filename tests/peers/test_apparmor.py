"""The profile compiles. Needs tests/peers/install-apparmor-parser; nothing is loaded."""

import subprocess

import pytest
from harness import SOURCE

ROOT = SOURCE / "build/peers/apparmor"


@pytest.mark.skipif(not ROOT.exists(), reason="Debian 13's parser is not unpacked")
def test_the_parser_takes_the_profile_and_sees_its_grant():
    [loader] = ROOT.glob("usr/lib/*-linux-gnu*/ld-linux*")
    rules = ROOT / "etc/apparmor.d"
    parser = [loader, "--library-path", loader.parent, ROOT / "usr/sbin/apparmor_parser"]
    parser += ["--skip-kernel-load", "--skip-cache", "--config-file=/dev/null", "--Werror"]
    parser += ["--base", rules, "--features-file", rules / "abi/4.0"]
    parser += [SOURCE / "skel/apparmor/nightdesk-bwrap"]
    assert b"nightdesk-bwrap" in subprocess.check_output([*parser, "--stdout"])
    assert "userns," in subprocess.check_output([*parser, "--debug"], text=True)
