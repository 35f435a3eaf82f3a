"""The types of the server's JSON. The reply to a refused request contains only `ok` and `error`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Mode: TypeAlias = Literal["readonly", "plan", "ask", "edit", "auto"]
Status: TypeAlias = Literal[
    "queued", "running", "waiting", "completed", "failed", "canceled", "checkpoint", "limit", "skipped"
]

# `as` is a keyword, so StepFields and Group cannot use the class syntax.
StepFields = TypedDict(
    "StepFields", {"agent": str, "task": NotRequired[str], "as": NotRequired[str], "model": NotRequired[str]}
)
Step: TypeAlias = StepFields | tuple[str, str] | list[str] | str
Group = TypedDict("Group", {"parallel": Sequence[Step], "as": NotRequired[str]})


class Limits(TypedDict, total=False):
    max_depth: int
    max_concurrent: int
    max_spawns: int
    max_turns: int
    max_tokens: int
    max_cost: float


class Terms(TypedDict, total=False):
    """The keyword arguments that every function that runs agents accepts."""

    branch: str | None
    mode: Mode | None
    limits: Limits | None
    attended: bool
    schema: Mapping[str, Any] | None
    best_of: int | None
    best_of_models: list[str] | None
    worktree: bool


class Spend(TypedDict):
    requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None
    known_cost_usd: NotRequired[float]


class ModelUsage(Spend):
    model: str


class Usage(Spend):
    models: list[ModelUsage]


class Check(TypedDict):
    command: str
    exit_code: int | None
    tail: str


class Evidence(TypedDict):
    branch: str
    base: str
    commits: int
    diff: str
    files: list[str]
    verify: Check | None


class Denial(TypedDict):
    agent: str
    tool: str
    target: NotRequired[str]
    reason: str
    unanswered: NotRequired[bool]


class AgentResult(Spend):
    name: str
    agent: str
    parent: str | None
    description: str
    model: str
    status: Status
    turns: int
    tool_calls: int
    denied_calls: int
    files_changed: list[str]
    response: str
    error: str | None
    evidence: Evidence | None


class Attempt(TypedDict):
    name: str
    dropped: str | None
    tokens: int
    cost_usd: float | None
    known_cost_usd: NotRequired[float]


class BestOf(TypedDict):
    rule: str
    winner: str | None
    reason: NotRequired[str]
    attempts: list[Attempt]


class Outcome(TypedDict):
    ok: bool
    status: Status
    response: str
    data: Any
    error: str | None
    best_of: NotRequired[BestOf]


class StepResult(Outcome):
    agent: str
    name: str | None
    item: NotRequired[str]
    evidence: NotRequired[Evidence]


class Result(Outcome):
    session: str | None
    denied: list[Denial]
    usage: Usage
    agents: list[AgentResult]


class FlowResult(Result):
    results: list[StepResult]
    final: str | None


class AgentInfo(TypedDict):
    name: str
    description: str
    kind: Literal["extension", "user", "system"]
    source: str
    model: str | None
    role: str | None
    mode: Mode | None
    tools: list[str]
    plugins: list[str]
    remote: str | None
    runner: list[str] | None
    team: str | None
    exposed: bool
    callers: list[str] | None
    notes: list[str]


class ChainInfo(TypedDict):
    name: str
    description: str
    kind: Literal["extension", "user", "system"]
    source: str
    steps: list[StepFields | Group]
    notes: list[str]


class FileError(TypedDict):
    file: str
    line: int
    message: str


class Roster(TypedDict):
    agents: list[AgentInfo]
    chains: list[ChainInfo]
    errors: list[FileError]
