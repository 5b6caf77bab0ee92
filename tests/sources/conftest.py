import pytest

from dfl_daemon.sources.files import open_recording


@pytest.fixture
def read(tmp_path):
    """Saves each text or bytes as a file, and gives their rounds and what was skipped."""

    def read(config, *contents, format=None):
        paths = [tmp_path / f"log{n}" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_recording(paths, config, format) as recording:
            rounds = list(recording.rounds())
            assert recording.progress() == 1
            return rounds, recording.skipped

    return read
