"""Responses as a provider streams them."""

import json


def sse(*events):
    return b"".join(b"data: %s\n\n" % json.dumps(event).encode() for event in events)
