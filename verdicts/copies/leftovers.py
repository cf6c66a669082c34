"""Put the work tree back after the one run that has to happen in it."""

import os
import shutil
from pathlib import Path

from groundwire.foundation.snapshots import snapshot, with_private_index
from groundwire.verdicts.comparison.trees import SUBMODULE, Tree

LEFTOVERS = "leftovers"


def restore(tree: Tree, keep: Path, scratch: Path) -> list[str]:
    """Make the work tree match `tree` again. What differs moves to `keep`, since a person may have written it."""
    git = tree.git
    now = Tree(git, snapshot(git)).entries
    differing = {path for path, entry in now.items() ^ tree.entries.items() if entry.mode != SUBMODULE}
    for path in differing & now.keys():
        (keep / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(git.root / path, keep / path)
    if wanted := sorted(differing & tree.entries.keys()):
        private = with_private_index(git, scratch / "index")
        private.output("read-tree", tree.id)
        private.output("checkout-index", "--force", "-z", "--stdin", stdin=os.fsencode("\0".join(wanted)))
    return sorted(differing)
