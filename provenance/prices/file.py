"""The user's price file: a JSON object from a model's name to US dollars for a million tokens."""

import json
from typing import Annotated

from pydantic import BaseModel, Field, PositiveInt, TypeAdapter, ValidationError

from ..model.price import Price

MAX_BYTES = 4_000_000
_Dollars = Annotated[float, Field(ge=0, le=1e6, strict=True)]


class _Rates(BaseModel, extra="forbid"):
    input: _Dollars
    read: _Dollars
    write: _Dollars | None = None
    write_for_an_hour: _Dollars | None = None
    output: _Dollars | None = None

    def price(self, tiers: tuple[tuple[int, Price], ...] = ()) -> Price:
        return Price(self.input, self.read, self.write, self.write_for_an_hour, tiers, self.output)


class _Entry(_Rates):
    tiers: dict[PositiveInt, _Rates] = {}


def parse_prices(content: bytes) -> dict[str, Price]:
    if len(content) > MAX_BYTES:
        raise ValueError(f"is larger than {MAX_BYTES:,} bytes")
    try:
        entries = TypeAdapter(dict[str, _Entry]).validate_python(json.loads(content))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its top level"
        problem = "Input should be an object" if first["type"] in ("model_type", "dict_type") else first["msg"]
        raise ValueError(f"is wrong at {place!a}: {problem}") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"is not valid JSON at line {error.lineno}, column {error.colno}") from None
    except (ValueError, RecursionError):
        raise ValueError("is not valid JSON") from None
    return {name: entry.price(_tiers(entry)) for name, entry in entries.items()}


def _tiers(entry: _Entry) -> tuple[tuple[int, Price], ...]:
    return tuple((longer_than, entry.tiers[longer_than].price()) for longer_than in sorted(entry.tiers))
