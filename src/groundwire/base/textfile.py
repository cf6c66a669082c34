"""Turn bytes into text that gives the same bytes back, and replace files atomically.

An edit keeps a file's encoding and line ends. If a file is not UTF-8 and declares no encoding, the guess can be wrong,
so declare it or save the file as UTF-8.
"""

import os
from pathlib import Path
from typing import NamedTuple

from groundwire.base.disk import writing_in
from groundwire.base.errors import UsageError


class Document(NamedTuple):
    """A decoded file. `raw` keeps its own line ends; `encode(raw)` gives back the same bytes."""

    raw: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def text(self) -> str:
        """The content with every line end as a line feed."""
        return self.raw.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def newline(self) -> str:
        """The line end that most lines use."""
        windows = self.raw.count("\r\n")
        counts = {"\n": self.raw.count("\n") - windows, "\r\n": windows, "\r": self.raw.count("\r") - windows}
        return max(counts, key=counts.__getitem__)

    def encode(self, raw: str) -> bytes:
        """`raw` in this file's encoding, with its line ends untouched."""
        return self.mark + raw.encode(self.encoding)

    def encode_text(self, text: str) -> bytes:
        """`text`, whose lines end in line feeds, in this file's encoding and line ends."""
        return self.encode(text.replace("\n", self.newline))


def decode(content: bytes, name: str) -> Document:
    """The text of a document, or `UsageError` with `name` and the cause."""
    if document := as_text(content):
        return document
    cause = "holds NUL bytes, so it is not text" if b"\0" in content else "is not valid text in its encoding"
    raise UsageError(f"{name}: the file {cause}. Save it as UTF-8.")


def as_text(content: bytes) -> Document | None:
    """None if `content` is not text. UTF-8 is not sent to chardet, whose start would double a hook's time."""
    return _read_as(content, "utf-8") or _read_as(content, encoding_of(content))


def encoding_of(content: bytes) -> str:
    """As chardet has it, which believes a byte order mark or a coding declaration. UTF-8 if it sees no text."""
    import chardet

    found = chardet.detect(
        content,
        # An ISO code page counts only where it is named, or a note with one accent would be taken for Baltic.
        encoding_era=chardet.EncodingEra.ALL if b"8859-" in content else chardet.EncodingEra.MODERN_WEB,
        # The first has a yen sign for the backslash, unlike cp932. The second would claim English with a diaeresis.
        exclude_encodings=["shift_jis_2004", "cp1257"],
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _read_as(content: bytes, encoding: str) -> Document | None:
    """None unless `content` is text in `encoding`, and comes back byte for byte."""
    if encoding in ("utf-16", "utf-32"):  # These would write this machine's byte order, and not the file's.
        encoding += "-le" if content.startswith(b"\xff") else "-be"
    try:
        text = content.decode(encoding)
        mark = "\ufeff".encode(encoding) if text.startswith("\ufeff") else b""
        document = Document(text.removeprefix("\ufeff"), encoding, mark)
        return document if "\0" not in text and document.encode(document.raw) == content else None
    except (UnicodeError, LookupError):
        return None


def read_document(path: Path, *, max_bytes: int, name: str | None = None) -> Document:
    """Read a user's file, or raise `UsageError` with `name` and the cause."""
    name = name or str(path)
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"{name} is not a regular file.")
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise UsageError(f"{name} is larger than the limit of {max_bytes:,} bytes. Split or shorten it.")
    return decode(content, name)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` so that a kill at any moment leaves the old or the new content. Keeps its permissions."""
    path = Path(os.path.realpath(path))
    scratch = path.with_name(f".{os.urandom(6).hex()}.groundwire-tmp")
    with writing_in(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("xb") as file:
                if path.exists():
                    scratch.chmod(path.stat().st_mode)  # Before the content, which may be private.
                file.write(content)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
