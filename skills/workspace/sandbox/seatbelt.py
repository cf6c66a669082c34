"""Confine a command with Seatbelt, the sandbox of macOS.

It needs macOS. Opening a hidden file fails, where the other back ends show it as empty. A folder that holds a hidden or
protected path cannot be renamed. A process that detaches itself can outlive its command, though it stays confined.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from groundwire.skills.workspace.sandbox.policy import Launch, Policy, Rules, without_mounts

PROGRAM = "/usr/bin/sandbox-exec"

# Of the system's services only these answer: not the keychain, the pasteboard, Launch Services or Apple events.
_BASE = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem pseudo-tty)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket (socket-domain AF_UNIX))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd"))
(allow file-read*)
(deny file-link)
(deny file-read* (regex #"^/dev/tty"))
(allow file-read* file-write* file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))"""
_NETWORK = """\
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket (socket-domain AF_ROUTE) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd.agent"))"""
_WRITE = "file-write* file-link network-bind network-inbound network-outbound"
_VERDICTS = {
    "write": [f"allow file-read* {_WRITE}"],
    "read": ["allow file-read*", f"deny {_WRITE}"],
    "hidden": [f"deny file-read* {_WRITE}"],
}


@dataclass(frozen=True)
class Seatbelt:
    name = "Seatbelt"
    overlays = mounts = False

    def launch(self, words: Sequence[str], policy: Policy) -> Launch:
        policy = without_mounts(policy)
        text, paths = profile(policy.rules, network=policy.network)
        parameters = [word for name, path in paths.items() for word in ("-D", f"{name}={path}")]
        return Launch([PROGRAM, "-p", text, *parameters, *words], policy.env)


def profile(rules: Rules, *, network: bool) -> tuple[str, dict[str, Path]]:
    """The profile, in which the last line that matches decides, and the path that each of its parameters stands for."""
    names: dict[Path, str] = {}

    def parameter(path: Path) -> str:
        return '(param "{}")'.format(names.setdefault(path, f"P{len(names)}"))

    lines = [_BASE]
    for rule in rules.from_the_top():
        lines += [f"({verdict} (subpath {parameter(rule.path)}))" for verdict in _VERDICTS[rule.right]]
    # A rule names a path, so what it guards would be free of it once a folder above had another name.
    ruled = {path for rule in rules.from_the_top() for path in (rule.path, *rule.path.parents)}
    pinned = sorted(path for path in ruled if rules.deciding(path).right == "write")
    lines += [f"(deny file-write-unlink (literal {parameter(path)}))" for path in pinned]
    # Finding a real path takes a look at every folder above it.
    lines += ["(allow file-read-metadata)", *([_NETWORK] if network else [])]
    return "\n".join(lines), {name: path for path, name in names.items()}
