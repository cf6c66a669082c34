"""All that differs between the hosts, as data."""

from typing import Literal

from msgspec import Struct

from groundwire.base.rule_files import LOADED_BY, Loaded

Moment = Literal[
    # The model gets the notes' invariants, the last handoff, and the rules that the host does not load itself. This is
    # repeated after a compaction.
    "start",
    # A subagent gets the same, and the host's own rule files too.
    "subagent",
    # If the subject is new, the model gets the notes on it.
    "prompt",
    # An edit is denied once if a note holds it. The rules for the file are added.
    "before tool",
    # The call goes into the journal. Codex gives no exit code, so its handoffs list no commands.
    "after tool",
    # The reply has ended, so a denied edit may be repeated.
    "after batch",
    # A handoff is saved, and notes may be shown again.
    "compacting",
    # The gate runs, unless nothing outside `.memory/` has changed or a subagent is still at work. A handoff is saved.
    "stop",
    # A handoff is saved.
    "end",
]

MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "SubagentStart": "subagent",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before tool",
    "PostToolUse": "after tool",
    "PostToolUseFailure": "after tool",
    "PostToolBatch": "after batch",
    "PreModelRequest": "after batch",
    "PreCompact": "compacting",
    "Stop": "stop",
    "SessionEnd": "end",
}


class Host(Struct, frozen=True, kw_only=True):
    """`edit_tools` name their file in an argument, and `patch_tools` may carry a patch in their command.

    `reports_failures` says that a failed tool gives PostToolUseFailure. `batch_event` comes between the calls of one
    reply and those of the next. `exit_code` matches the host's own words for one in a command's result. `context_bytes`
    stays under the size at which the host cuts added context. A time-out in the host's settings counts
    `ticks_in_a_second`. `root_variable` tells a hook the folder in which the host was started. The host itself gives
    its model `own_rules`. If it has an `mcp_variables` key, a server gets few variables beside those listed there.
    """

    name: str
    title: str
    edit_tools: tuple[str, ...] = ()
    patch_tools: tuple[str, ...] = ()
    reports_failures: bool = True
    batch_event: str
    exit_code: str = ""
    context_bytes: int
    ticks_in_a_second: int = 1
    root_variable: str = ""
    own_rules: Loaded
    hooks_file: str
    mcp_file: str
    mcp_options: dict[str, str | int] = {}
    mcp_variables: str = ""
    skills_folder: str
    trust: str


# A gate is several runs of the tests, and the hosts' own limits for a call or a hook are far shorter.
GATE_SECONDS = 1800

CLAUDE = Host(
    name="claude",
    title="Claude Code",
    edit_tools=("Edit", "Write", "MultiEdit", "NotebookEdit"),
    batch_event="PostToolBatch",
    context_bytes=9_800,
    root_variable="CLAUDE_PROJECT_DIR",
    own_rules=LOADED_BY["claude"],
    hooks_file=".claude/settings.json",
    mcp_file=".mcp.json",
    mcp_options={"type": "stdio"},
    skills_folder=".claude/skills",
    trust="Start Claude Code afresh, trust the folder, and approve the groundwire MCP server when it asks.",
)
CODEX = Host(
    name="codex",
    title="Codex",
    patch_tools=("apply_patch", "Bash"),
    reports_failures=False,
    batch_event="PreModelRequest",
    exit_code=r"\AExit code: (-?\d{1,9})\nWall time: ",  # After a patch. A shell command's result is its bare output.
    context_bytes=8_000,
    own_rules=LOADED_BY["codex"],
    hooks_file=".codex/hooks.json",
    mcp_file=".codex/config.toml",
    mcp_options={"startup_timeout_sec": 30, "tool_timeout_sec": GATE_SECONDS},
    mcp_variables="env_vars",
    skills_folder=".agents/skills",
    trust="Start Codex afresh, trust the project, and approve each hook under /hooks. Until then it skips them.",
)
QWEN = Host(
    name="qwen",
    title="Qwen Code",
    edit_tools=("edit", "write_file", "notebook_edit"),
    batch_event="UserPromptSubmit",  # With no terminal, its PostToolBatch follows each single call.
    exit_code=r"(?m)^Exit Code: (-?\d{1,9})$",
    context_bytes=9_000,
    ticks_in_a_second=1000,  # Older versions read milliseconds, and newer ones still do from 1000 up.
    own_rules=LOADED_BY["qwen"],
    hooks_file=".qwen/settings.json",
    mcp_file=".qwen/settings.json",
    mcp_options={"timeout": GATE_SECONDS * 1000},
    skills_folder=".qwen/skills",
    trust="Start Qwen Code afresh, trust the folder, and approve the groundwire MCP server when it asks.",
)

HOSTS = {host.name: host for host in (CLAUDE, CODEX, QWEN)}
