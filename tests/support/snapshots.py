"""Compare generated text with its reviewed copy. `UPDATE_SNAPSHOTS=1` rewrites the copy."""

import os


def assert_as_reviewed(text, path):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text()
