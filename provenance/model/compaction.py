"""What is known of compactions: counts and positions, never a value."""

from typing import Annotated, Literal

from pydantic import Field, WrapValidator

from ..safety.names import Name
from .change import Change
from .evidence import Known, Model, Unavailable, optional
from .language import msgid

ValueClass = Literal["editedPaths", "paths", "numbers", "identifiers"]

# "none" says only that the host would show a compaction, so that an empty ledger is Observed.
# "earlier" gives the audit of a summary from before the observer was loaded, which the ledger does not count.
CompactionEvent = Literal["none", "earlier", "started", "summarized", "failed"]
Failure = Literal["refused", "provider_error"]

AUDIT_SOURCE = "compaction-audit"
# What a locator's `at` is. One of these is the note of `locators`.
AT_INDEX = msgid("an index in the messages as they were before the summary, counted from 0")
AT_LOG_EVENT = msgid("the seq of an event in the session's log, which /export in the web app downloads")
AT_POSITION = msgid("one of the positions that were given with the history")

Speaker = Literal["user", "assistant", "tool", "summary"]
# Pydantic would make a plain string of a name, which the gate refuses.
_ShownName = Annotated[str, WrapValidator(lambda value, check: value if type(value) is Name else check(value))]


class Grades(Model):
    """Distinct, still current values. `total` is the sum of the rest."""

    total: int
    verbatim: int
    shortened: int
    altered: int
    lost: int

    @property
    def kept(self) -> int:
        """The values that an agent can still use as they stand."""
        return self.verbatim + self.shortened

    @property
    def missing(self) -> int:
        return self.altered + self.lost

    @property
    def is_lossy(self) -> bool:
        return 2 * self.kept < self.total


class Locator(Model):
    """The last message that holds a lost or altered value."""

    class_: ValueClass = Field(alias="class")
    at: int
    # Where the host shows them.
    turn: int | None = optional()
    speaker: Speaker | None = optional()
    tool: _ShownName | None = optional()  # that the message calls, or is the result of


class CompactionAudit(Model):
    """`paths` includes `editedPaths`; `userValues` are those of any class that a person typed."""

    paths: Known[Grades]
    editedPaths: Known[Grades]
    numbers: Known[Grades]
    identifiers: Known[Grades]
    userValues: Known[Grades]
    stale: Known[int]
    recoverable: Known[int] | Unavailable
    locators: Known[list[Locator]]

    @property
    def foremost_locators(self) -> list[Locator]:
        """Those of edited paths and user values. The rest are of values that the agent only came across."""
        return self.locators.value[: self.editedPaths.value.missing + self.userValues.value.missing]


class Rounds(Model):
    """Sums over every audited summary of a conversation."""

    audited: int = 0
    editedPathsKept: int = 0
    editedPaths: int = 0
    userValuesKept: int = 0
    userValues: int = 0
    stale: int = 0


class Ledger(Model):
    """`refused` (by a guard) and `providerErrors` are the part of `failed` whose kind the host told."""

    started: int = 0
    summarized: int = 0
    failed: int = 0
    open: int = 0
    refused: int | None = optional()
    providerErrors: int | None = optional()
    freedTokens: int | None = optional()
    rounds: Known[Rounds] | None = optional()  # labelled apart: the ledger is Observed, and audits are Estimated


def with_audit(ledger: Ledger, audit: CompactionAudit) -> Ledger:
    """The ledger with one more audit in its `rounds`."""
    before = ledger.rounds.value if ledger.rounds else Rounds()
    edited, typed = audit.editedPaths.value, audit.userValues.value
    after = Rounds(
        audited=before.audited + 1,
        editedPathsKept=before.editedPathsKept + edited.kept,
        editedPaths=before.editedPaths + edited.total,
        userValuesKept=before.userValuesKept + typed.kept,
        userValues=before.userValues + typed.total,
        stale=before.stale + audit.stale.value,
    )
    return ledger.model_copy(update={"rounds": Known[Rounds](status="Estimated", value=after, source=AUDIT_SOURCE)})


def loss_of(audit: CompactionAudit) -> Change | None:
    """The finding, if the summary kept under half of the edited paths, or else of the values that the user typed."""
    edited, typed = audit.editedPaths.value, audit.userValues.value
    if edited.is_lossy:
        return Change("summary_lossy", count=edited.missing)
    if typed.is_lossy:
        return Change("summary_lossy", count=typed.missing, origin="user")
    return None
