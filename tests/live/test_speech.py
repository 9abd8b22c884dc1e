"""Voice notes, recorded by a person, through whisper.cpp's server. The model that answers is
scripted: only the hearing is under test."""

import re
import socket
import subprocess
from difflib import SequenceMatcher
from pathlib import Path

import pytest
from chats import OnTelegram
from harness import SOURCE, Desk, until
from scripted import ScriptedModel
from test_telegram import inputs, owners_words

from web import free_port

WHISPER = SOURCE / "build/live/whisper"
RECORDINGS = Path("/usr/share/pocketsphinx/test/data/librivox")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    subprocess.run([SOURCE / "tests/live/install-whisper"], check=True)
    port = free_port()
    command = [WHISPER / "bin/whisper-server", "--model", WHISPER / "tiny.bin", "--convert"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
    command += ["--audio-ctx", "512"]  # ten seconds, in place of thirty
    command += ["--inference-path", "/v1/audio/transcriptions"]
    folder = tmp_path_factory.mktemp("whisper")
    with subprocess.Popen(command, env={"PATH": "/usr/bin:/bin"}, cwd=folder) as server:
        try:
            until(lambda: is_listening(port), "whisper-server")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.fixture
def desk(tmp_path, whisper):
    with ScriptedModel() as model:
        desk = Desk(tmp_path, model)
        desk.cli("init")
        desk.configure(transcription={"url": whisper, "language": "en"})
        yield desk
        desk.close()


@pytest.fixture
def chat(desk):
    side = OnTelegram(desk)
    with side.server:
        yield side


def voice_note(recording):
    """Opus in Ogg, as the chats send it."""
    return subprocess.check_output(["opusenc", "--quiet", "--bitrate", "24", recording, "-"])


def likeness(heard, recording):
    """How well the words match those that came with the recording, from 0 to 1."""
    lines = (RECORDINGS / "transcription").read_text()
    spoken = re.search(rf"<s>(.*)</s> \({recording.stem}\)", lines)[1]
    return SequenceMatcher(a=spoken.split(), b=re.findall("[a-z]+", heard.lower())).ratio()


@pytest.mark.parametrize("number", range(5))
def test_the_owners_voice_note_becomes_the_owners_words(desk, chat, number):
    recording = sorted(RECORDINGS.glob("*.wav"))[number]
    chat.speak(voice_note(recording))
    desk.run()
    [words] = owners_words(desk)
    assert likeness(words, recording) > 0.6 and not inputs(desk)[0].get("tainted")
    assert chat.seen()[0].text == f"Heard: {words}"


def test_a_forwarded_one_is_outside_content(desk, chat):
    recording = min(RECORDINGS.glob("*.wav"))
    chat.speak(voice_note(recording), forwarded=True)
    desk.run()
    outside = inputs(desk)[0]["text"].split("<external>")[1]
    heard = outside.split("[Transcript of voice.ogg]\n")[1].splitlines()[0]
    assert owners_words(desk) == [] and likeness(heard, recording) > 0.6


def test_what_is_no_recording_is_said_to_be_so(desk, chat):
    chat.speak(b"OggS\0 and nothing else")
    desk.run()
    assert "could not be transcribed" in chat.seen()[0].text and owners_words(desk) == []
