"""How a package that a record, a check or a manifest names is spelt in code."""

import re

# What a package's name says of its language or its maker, and a record leaves out.
PREFIX = re.compile(r"^(?:(?:python|node|go|rust|apache|the)[-_ ]|py(?=\w{3})|@types/)")
_SUFFIX = re.compile(r"(?:[-_ ](?:py|python|go|rs|binary|core|client|orm|library|package|crate)|[-.]?js|(?<=mongo)db)$")
# Python's packages whose module has another name.
MODULES = {
    "Pillow": "PIL",
    "OpenCV": "cv2",
    "scikit-learn": "sklearn",
    "scikit-image": "skimage",
    "attrs": "attr",
    "BeautifulSoup": "bs4",
    "beautifulsoup4": "bs4",
    "PyMuPDF": "fitz",
    "GitPython": "git",
    "Biopython": "Bio",
    "Django REST Framework": "rest_framework",
    "grpcio": "grpc",
    "mysqlclient": "MySQLdb",
    "opencv-python-headless": "cv2",
    "protobuf": "google.protobuf",
    "pycryptodome": "Crypto",
    "PyGithub": "github",
    "PyJWT": "jwt",
    "pyOpenSSL": "OpenSSL",
    "pyserial": "serial",
    "PyYAML": "yaml",
    "pyzmq": "zmq",
}


def spelling_of(name: str) -> str:
    """One spelling for `PyYAML` and `yaml`, or for `Moment.js` and `moment`."""
    name = re.sub(r"^(?:import |node:)|\(\)$", "", name.strip().lower())
    return re.sub(r"[-_ ]", "", re.sub(r"::?|/", ".", _SUFFIX.sub("", PREFIX.sub("", name)) or name))


def module_of(name: str) -> str:
    """The module of a Python package, if it has another name."""
    return _BY_SPELLING.get(spelling_of(name), "")


def modules_of(distribution: str) -> set[str]:
    """What a Python distribution may be imported as. Only the table drops a bare `py`: `pyarrow` is not `arrow`."""
    name = distribution.lower().replace("_", "-")
    bare = re.sub(r"^python-|-(?:python|py|binary)$", "", name)
    dotted = re.sub(r"^(google-cloud|azure)-.*", lambda found: found[0].replace("-", "."), name)
    return {each.replace("-", "_") for each in (name, bare, dotted, module_of(name)) if each}


def imported_as(name: str) -> str:
    return module_of(name) or spelling_of(name)


_BY_SPELLING = {spelling_of(name): module for name, module in MODULES.items()}
