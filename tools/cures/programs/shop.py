"""What the programs share: a shop's policy, its customers' questions, and one tool."""

import json
import os
import sys
from pathlib import Path

_SHOP = json.loads(Path(__file__).with_name("shop.json").read_text())
POLICY, CONVERSATIONS = _SHOP["policy"], _SHOP["conversations"]
CLAUDE, GPT, URL = "claude-sonnet-4-5", "gpt-5.6", os.environ["MODEL_URL"]
VARIANT = sys.argv[1] if sys.argv[1:] else "claude"


def lookup(order: str) -> str:
    """Finds an order's record.

    Args:
        order: What the customer said of it.
    """
    return f"{order}\n{_SHOP['record']}"
