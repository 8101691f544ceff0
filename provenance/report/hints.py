"""What a command or a host knows about a cause beyond the report, for the person's own screen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..model.language import tr
from .account_fields import FindingValue, PaidAgain

Subject = PaidAgain | FindingValue  # a row of the account, or an advisory finding


@dataclass(frozen=True)
class Hints:
    lines: Callable[[Subject], Sequence[str]] = lambda _: ()  # such as "Where: app.py:14"; they stand above "Do"
    cure: Callable[[Subject], str | None] = lambda _: None  # the text after "Do: ", where a more exact one is known

    def under(self, subject: Subject, general_cure: str) -> list[str]:
        return [*self.lines(subject), tr("Do: {cure}", cure=self.cure(subject) or general_cure)]


NO_HINTS = Hints()
