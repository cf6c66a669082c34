"""A folder of notes to search."""

from groundwire.memory.search.library import Library
from groundwire.memory.settings import MemorySettings


def note(title, body="", **header):
    lines = "".join(f"{key}: {value}\n" for key, value in {"title": title, **header}.items())
    return f"---\n{lines}---\n{body}\n"


class Shelf:
    """Names without a suffix are notes in the vault. Records are adopted from `adr/`."""

    def __init__(self, root):
        self.root = root
        (root / "adr").mkdir(parents=True)

    def put(self, files):
        for name, content in files.items():
            path = self.root / (name if "." in name else f".memory/notes/{name}.md")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    @property
    def library(self):
        """A new one each time, as a new process would have."""
        return Library(self.root, MemorySettings(sources=("adr",)))

    def search(self, query="", **options):
        return [hit.note.id for hit in self.library.search(query, **options)]

    def recall(self, text="", **options):
        return [found.note.id for found in self.library.recall(text, **options)]

    def governing(self, path):
        return [found.id for found in self.library.governing(path)]
