import stat
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from regress_pipeline.errors import RegressError
from regress_pipeline.privacy.key import key_fingerprint, load_key


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.delenv("REGRESS_HASH_KEY", raising=False)
    return tmp_path / "private" / "hash.key"


def test_a_key_is_generated_once_private_and_ignored_by_git(path):
    key = load_key(path)

    assert load_key(path) == key != load_key(path.with_name("other.key"))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (path.parent / ".gitignore").read_text() == "*\n"


def test_the_variable_wins_and_takes_the_content_of_a_key_file(path, monkeypatch):
    key = load_key(path)
    monkeypatch.setenv("REGRESS_HASH_KEY", path.read_text())

    assert load_key(path.with_name("unused.key")) == key
    assert not path.with_name("unused.key").exists()


def test_first_uses_at_the_same_moment_agree(path):
    barrier = Barrier(8)

    def load(_):
        barrier.wait()
        return load_key(path)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(load, range(8))) == {load_key(path)}
    assert sorted(file.name for file in path.parent.iterdir()) == [".gitignore", "hash.key"]


def test_an_emptied_key_file_is_refused(path):
    load_key(path)
    path.write_text("\n")

    with pytest.raises(RegressError, match="key is empty"):
        load_key(path)


def test_a_key_that_cannot_be_written_names_the_variable(path):
    path.parent.write_text("a file where the folder should be")

    with pytest.raises(RegressError, match="REGRESS_HASH_KEY"):
        load_key(path)


def test_fingerprints_tell_keys_apart():
    assert key_fingerprint(b"one") == key_fingerprint(b"one") != key_fingerprint(b"two")
