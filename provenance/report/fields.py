"""The JSON contract of a report and of the summary. PRIVACY.md says what each field can reveal."""

from typing import Literal

from ..model.change import Action, Category, Doubt, Kind, Missing, Part, Verdict
from ..model.compaction import CompactionAudit, Ledger
from ..model.evidence import Known, Model, Unavailable, optional
from ..model.usage import NoUsage
from .account_fields import Account, FindingValue, OriginRow, UnusedTools, Waste
from .wording import finding_line

Flag = Known[bool] | Unavailable
Count = Known[int] | Unavailable
Name = Known[str] | Unavailable
Names = Known[list[str]] | Unavailable
# For JSON that was saved before a field existed.
_NOT_RECORDED = Unavailable(source="observer", note="This was not recorded.")
_NO_DOUBT = Known[dict[Doubt, int]](status="Estimated", value={}, source="observer")


class Finding(Known[FindingValue]):
    def __str__(self) -> str:
        return finding_line(self)


class Breakdown(Model):
    systemTokens: Count
    toolsTokens: Count
    messageTokens: Count


class MissingFile(Model):
    """An instruction file that the model does not get in full, though nobody removed it."""

    action: Action
    category: Category
    budgetBytes: int | None = optional()
    fileBytes: int | None = optional()
    keptBytes: int | None = optional()


class RequestReport(Model):
    ordinal: Known[int]
    provider: Name
    model: Name
    flags: Known[dict[str, bool | int | float | str]]
    systemPresent: Flag
    toolNames: Known[list[str]]
    messageCount: Known[int]
    contextWindow: Count
    toolOwners: Known[dict[str, str]] | Unavailable
    agentsSources: Known[dict[Category, int]] | Unavailable
    contextBreakdown: Breakdown | Unavailable
    # Left out unless the host shows instruction files and skills.
    missingInstructions: Known[list[MissingFile]] | None = optional()
    droppedSkills: Known[list[str]] | None = optional()


class Comparison(Model):
    basis: Count  # the ordinal of the request that the current one was compared with
    providerChanged: Flag
    modelChanged: Flag
    systemPresenceChanged: Flag
    systemChanged: Flag
    toolCatalogChanged: Flag
    historyRewritten: Flag
    addedTools: Names
    removedTools: Names
    addedAgentsSources: Names
    removedAgentsSources: Names
    estimatedTokenDelta: Count
    changes: list[Finding] | Unavailable


class Requests(Model):
    current: RequestReport | Unavailable
    previous: RequestReport | Unavailable
    comparison: Comparison


class FirstBreak(Model):
    part: Part
    index: int | None = optional()


class Layout(Model):
    """Percent of the latest prompt."""

    tools: int
    system: int
    messages: int
    beforeBreak: int | None = optional()
    read: int | None = optional()
    systemFirst: bool = False


class Cache(Model):
    readTokens: Count
    writeTokens: Count
    promptTokens: Count
    firstBreak: Known[FirstBreak | None] | Unavailable
    cause: Known[FindingValue] | Unavailable
    expectedTokens: Count
    verdict: Known[Verdict] | Unavailable
    layout: Known[Layout] | Unavailable


class Tokens(Breakdown):
    projectedTokens: Count
    pressureTokens: Count


class Skill(Model):
    name: str
    sourceCategory: str
    providerCategory: str


class Skills(Model):
    entries: Known[list[Skill] | dict[str, int]]  # or counts by category, in a tool's short answer
    complete: Flag


class Plugin(Model):
    order: int
    moduleKind: str
    enabled: bool
    fiberPhase: str | None


class Plugins(Model):
    entries: Known[list[Plugin] | dict[str, int]] | Unavailable
    contributionMapping: Unavailable


class Summariser(Model):
    calls: int
    promptTokens: int
    readTokens: int
    cost: float | None = optional()


class Compaction(Model):
    ledger: Known[Ledger] | Unavailable
    last: CompactionAudit | Unavailable
    summariser: Known[Summariser] | Unavailable


class Branches(Model):
    """Requests of subagents, side calls and children, which the findings and the account cover too."""

    requests: int
    later: int  # than the conversation's own latest
    uncompared: int  # of the later ones, as each was its agent's first


class ReportFields(Model):
    schemaVersion: Literal[3] = 3
    scope: Literal["requesting-agent"] = "requesting-agent"
    conversation: int | None
    requests: Requests
    branches: Known[Branches]
    findings: list[Finding]
    findingCounts: Known[dict[Kind, int]]
    account: Account | Unavailable
    unjudgedTokens: Known[dict[Doubt, int]] = _NO_DOUBT
    behindBreakTokens: Count = _NOT_RECORDED
    origins: Known[list[OriginRow]] | Unavailable
    cache: Cache
    tokens: Tokens | Unavailable
    skills: Skills | Unavailable
    plugins: Plugins
    compaction: Compaction
    unavailable: list[Unavailable]


class StoredSession(Model):
    """A session with its subagents, in `provenance dsh history`."""

    conversation: int
    account: Account


class SummaryFields(Model):
    schemaVersion: Literal[3] = 3
    scope: Literal["process"] = "process"
    conversations: Known[int]
    doubtfulConversations: Known[int]  # live ones without an id that may be another's continuation
    requests: Known[int]
    comparedRequests: Known[int]
    unjudgedTokens: Known[dict[Doubt, int]]  # may have been paid again unseen
    behindBreakTokens: Count = _NOT_RECORDED  # the part of the uncounted ones that stands behind a change
    missing: Known[dict[Missing, int]] = Known(status="Observed", value={}, source="observer")
    models: Known[dict[str, int]] | Unavailable = _NOT_RECORDED
    withoutUsage: Known[dict[NoUsage, int]]  # requests, where an adapter knows why
    account: Account | Unavailable
    origins: Known[list[OriginRow]] | Unavailable
    unusedTools: Known[UnusedTools] | Unavailable
    repeatedContent: Known[Waste] | Unavailable
    findings: list[Finding]
    findingCounts: Known[dict[Kind, int]]
    sessions: list[StoredSession] | None = optional()  # the dearest first
