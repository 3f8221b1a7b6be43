"""The secret behind stand-ins and hashes. Without it, nobody can test a guess at an original."""

import hmac
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import keep_out_of_git

KEY_VARIABLE = "REGRESS_HASH_KEY"
_CUT_SHORT = re.compile(rb"[0-9a-f]{1,63}")
"""The start of a generated key, which has 64 digits and a line end."""


def load_key(path: Path) -> bytes:
    """The key in $REGRESS_HASH_KEY, else the one in `path`, which is generated on first use.

    The file holds text, so that its content can be pasted into the variable and give the same key.
    """
    if key := os.fsencode(os.environ.get(KEY_VARIABLE, "")).strip():
        return key
    try:
        if not path.exists():
            _generate(path)
        stored = path.read_bytes()
    except OSError as error:
        raise RegressError(
            f"{path}: cannot read or create the hashing key ({error.strerror}). "
            f"Check the folder's permissions and free space, or set {KEY_VARIABLE}."
        ) from None
    if not (key := stored.strip()) or _CUT_SHORT.fullmatch(stored):
        raise RegressError(
            f"{path}: the hashing key is empty or cut short. Restore it, or delete the file to get a new key "
            "and with it new stand-ins."
        )
    return key


def key_fingerprint(key: bytes) -> str:
    """A short name for the key that is safe to commit."""
    return hmac.digest(key, b"fingerprint", "sha256").hex()[:16]


def _generate(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    keep_out_of_git(path.parent)
    # A temporary file has mode 0600. Linking it, unlike renaming, never replaces another process's key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, encoding="ascii") as draft:
        draft.write(secrets.token_hex(32) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
