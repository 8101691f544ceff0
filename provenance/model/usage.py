"""What a provider said about one request."""

from dataclasses import dataclass
from typing import Literal

from ..safety.fingerprint import Sealed
from .cache_rules import AN_HOUR, SHORTEST_LIFETIME

# Why an adapter knows that no usage will come. "too_long" is a failure too: the request did not fit the model's window.
NoUsage = Literal["not_requested", "closed_early", "failed", "too_long", "background", "out_of_reach"]
USUAL_RATE = 0.19  # tokens for a unit of weight, where no usage has shown better
REFUSED = ("failed", "too_long")  # such a request is not billed, and leaves nothing in the cache
# How a request was served, where that sets its price.
ServiceTier = Literal["standard", "batch", "flex", "priority", "fast", "ultrafast"]
TellingProvider = Literal["deepseek"]  # the shape of its usage gives it away


@dataclass(slots=True, repr=False)
class Usage(Sealed):
    """A count is None if the provider did not give it, which is not the same as 0."""

    prompt: int  # cached tokens included
    read: int | None
    write: int | None
    write_for_an_hour: int | None = None  # the part of `write` that is kept that long or longer, if the provider says
    contradictory: bool = False  # it had cache counts, but they made no sense
    sums_rounds: bool = False  # the counts cover several rounds of a server-side tool
    provider: TellingProvider | None = None
    serving_host: bytes | None = None
    edited_by_server: bool = False
    output: int | None = None  # reasoning included
    cut_by_length: bool = False  # the answer stopped at the limit on output, or at the end of the window
    response_id: bytes | None = None  # equals the `server_history` of a request that continues this response
    service_tier: ServiceTier | None = None
    lifetime: int | None = None  # seconds, if OpenAI says for how long it keeps the prompt
    also_billed: tuple["Usage", ...] = ()  # and no part of the prompt, such as the later rounds of a server-side tool
    calls: tuple[str, ...] | None = None  # the tool of each call in the response, if that was at hand

    @property
    def written_lifetime(self) -> int | None:
        """Seconds for which all that was written is kept, if the provider says."""
        if self.lifetime or not self.write or self.write_for_an_hour is None:
            return self.lifetime
        return AN_HOUR if self.write_for_an_hour == self.write else SHORTEST_LIFETIME
