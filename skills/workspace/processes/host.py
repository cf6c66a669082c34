"""What ordinary work needs from this machine, and what it must not see."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

# These hold other programs' sockets, such as Docker's and the SSH agent's, so the sandbox gets empty ones.
REPLACED_FOLDERS = (Path("/tmp"), Path("/var/tmp"), Path("/run"))

_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .oci .netrc .git-credentials .pypirc .pgpass .my.cnf .vault-token
    .password-store .terraform.d/credentials.tfrc.json .cargo/credentials .cargo/credentials.toml .gem/credentials
    .config/gcloud .config/gh .config/glab-cli .config/hub .config/op .config/rclone .config/sops .config/doctl
    .config/git/credentials .config/github-copilot .cache/huggingface/token .local/share/keyrings
    .claude .claude.json .codex .qwen .gemini .mozilla .config/google-chrome .config/chromium
    .bash_history .zsh_history
""".split()  # noqa: SIM905

# These also choose a registry, so they are masked only when they hold a login.
_REGISTRY_SETTINGS = (".npmrc", ".yarnrc.yml", ".m2/settings.xml", ".gradle/gradle.properties")

_CACHES_BY_PROGRAM = {
    "sh": (".cache",),
    "npm": (".npm",),
    "yarn": (".yarn/berry",),
    "pnpm": (".local/share/pnpm/store",),
    "bun": (".bun/install/cache",),
    "cargo": (".cargo/registry", ".cargo/git"),
    "go": ("go/pkg",),
    "java": (".m2/repository", ".m2/wrapper", ".gradle"),
    "dotnet": (".nuget/packages",),
}
_CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "npm_config_cache", "NPM_CONFIG_CACHE"),
    *("YARN_CACHE_FOLDER", "GOCACHE", "GOMODCACHE", "GRADLE_USER_HOME", "CARGO_TARGET_DIR", "CCACHE_DIR"),
)
_CACHES_UNDER_VARIABLES = {"CARGO_HOME": ("registry", "git"), "GOPATH": ("pkg",)}
_NOT_TOOLCHAINS = frozenset({"PWD", "OLDPWD", "TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR", "TMUX_TMPDIR"})


def credentials(home: Path) -> list[Path]:
    logins = [
        home / name for name in _REGISTRY_SETTINGS if re.search(r"(?i)_auth|authtoken|password", _text(home / name))
    ]
    return [*(home / name for name in _CREDENTIALS), *logins]


def package_caches(home: Path, env: Mapping[str, str]) -> list[Path]:
    """The caches of the installed package tools. Missing ones are made, which the tool could not do from inside."""
    installed = [names for program, names in _CACHES_BY_PROGRAM.items() if shutil.which(program, path=env.get("PATH"))]
    caches = [home / name for names in installed for name in names]
    caches += [Path(env[name]) for name in _CACHE_VARIABLES if name in env]
    for variable, names in _CACHES_UNDER_VARIABLES.items():
        caches += [Path(env[variable].split(os.pathsep)[0], name) for name in names if variable in env]
    caches = [cache for cache in caches if cache.is_absolute()]
    for cache in caches:
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
    return caches


def toolchains(command: str, root: Path, env: Mapping[str, str]) -> set[Path]:
    """Installations that the command may need and that lie in a replaced folder."""
    programs = [Path(word) for word in re.findall(r"""(?<=["'])/[^"'\n]+|(?<![\w.])/[^\s"';|&<>()]+""", command)]
    programs += [Path(os.path.normpath(root / word)) for word in re.findall(r"(?<![\w./])\.\./[\w./-]+", command)]
    folders = [Path(entry) for entry in env.get("PATH", "").split(os.pathsep) if entry.startswith("/")]
    folders += [program.parent for program in programs if os.access(program, os.X_OK) and program.is_file()]
    folders += [root / ".venv/bin", root / "venv/bin", root / "node_modules/.bin"]
    needed = {path for folder in set(folders) for path in _installation(folder)}
    values = (value for name, value in env.items() if name not in _NOT_TOOLCHAINS)
    needed |= {Path(entry) for value in values for entry in value.split(os.pathsep) if entry.startswith("/")}
    needed |= {Path("/etc/resolv.conf"), Path("/run/current-system")}
    spellings = {spelling for path in needed for spelling in (os.path.normpath(path), os.path.realpath(path))}
    return {Path(path) for path in spellings if is_replaced(Path(path)) and _is_file_or_folder(path)}


def is_replaced(path: Path) -> bool:
    return str(path).startswith(tuple(f"{folder}/" for folder in REPLACED_FOLDERS))


def _installation(folder: Path) -> Iterator[Path]:
    """A folder of programs, the libraries beside it, and the places that its links and editable installs lead to."""
    yield from (folder, _prefix(folder))
    if (folder.parent / "pyvenv.cfg").exists():
        yield _prefix(Path(os.path.realpath(folder / "python")).parent)
        for file in folder.parent.glob("lib/python*/site-packages/*.pth"):
            yield from (Path(line) for line in _text(file).splitlines() if line.startswith("/"))
    if is_replaced(folder):
        with suppress(OSError):
            links = [entry.path for entry in os.scandir(folder) if entry.is_symlink()]
            yield from (_prefix(Path(os.path.realpath(link)).parent) for link in links)


def _prefix(folder: Path) -> Path:
    return folder.parent if folder.name in ("bin", "sbin", ".bin", "shims") else folder


def _is_file_or_folder(path: str) -> bool:
    return os.path.isdir(path) or os.path.isfile(path)  # noqa: PTH112, PTH113  Path's own raise on a closed folder.


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
