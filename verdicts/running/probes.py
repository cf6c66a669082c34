"""Put the probes where the project's Python and Node find them."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

_SOURCES = Path(__file__).parent.parent / "probes"
_PLUGIN = "groundwire_witness"


def install_probes(folder: Path, root: Path, originals: Sequence[Path]) -> dict[str, str]:
    """Fill `folder`, and return the variables that make Python load code from `root` in place of `originals`.

    pytest finds the witness as an entry point. Unlike `-p`, that does no harm if a command replaces PYTHONPATH.
    """
    metadata = folder / f"{_PLUGIN}-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_PLUGIN}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[pytest11]\n{_PLUGIN} = {_PLUGIN}\n")
    shutil.copyfile(_SOURCES / "witness.py", folder / f"{_PLUGIN}.py")
    shutil.copyfile(_SOURCES / "startup.py", folder / "sitecustomize.py")
    (folder / "places.json").write_text(json.dumps({"copy": str(root), "originals": list(map(str, originals))}))
    preload = shutil.copyfile(_SOURCES / "witness.cjs", folder / "witness.cjs")
    require = f"--require {json.dumps(str(preload), ensure_ascii=False)}"
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH")))),
        "NODE_OPTIONS": f"{require} {os.environ.get('NODE_OPTIONS', '')}",
    }


def brief_witness(
    folder: Path, root: Path, originals: Sequence[Path], *, only: Mapping[str, str], plant: bool
) -> dict[str, str]:
    """Tell the witness to testify into `folder`. `only` maps the nodes to run to their files; empty means all."""
    folder.mkdir(parents=True)
    orders = folder / "orders"
    places = {"root": str(root), "originals": list(map(str, originals)), "folder": str(folder)}
    orders.write_text(json.dumps({**places, "only": dict(only), "plant": plant}))
    return {"GROUNDWIRE_WITNESS": str(orders)}
