"""A request that paid again, while the rules in `causes.py` share its tokens out."""

from dataclasses import dataclass, field

from ...model.account import Loss
from ...model.change import Cause
from ...model.usage import Usage
from .offsets import TokenOffsets, weight_behind
from .records import Break, RequestUsage, Step


@dataclass(slots=True)
class Miss:
    """A request that paid again for more than `ROUNDING`. Each rule takes its share of what is `left`."""

    step: Step
    basis: RequestUsage
    request: RequestUsage
    usage: Usage
    read: int
    new: int
    left: int
    doubt: float  # by how many tokens `new` may be off
    resent: int  # tokens
    losses: list[Loss] = field(default_factory=list)
    blamed: Break | None = None

    def take(self, cause: Cause, tokens: float | None = None) -> Loss:
        """All that is left, unless `tokens` are given."""
        loss = Loss(cause, self.left if tokens is None else min(self.left, round(tokens)))
        self.left -= loss.tokens
        self.losses.append(loss)
        return loss


def repeated_after(miss: Miss, basis: TokenOffsets, found: Break) -> float:
    """Tokens from the break on that both requests have. Taken from weights alone, which is exact for none."""
    before = miss.basis
    if before.server_history or before.server_prefix or miss.request.server_history:
        return max(0, miss.read + miss.left - basis.at(found.start))
    behind = weight_behind(found.start, miss.step, before)
    if found.start.region == "messages":
        return behind * basis.messages / max(1, before.messages_weight)
    return behind * basis.whole / max(1, before.weight)
