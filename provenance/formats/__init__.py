"""Readers: each finds the parts of one request shape. They copy no text and keep nothing."""

from .bodies import FORMATS, read_body, recognise
from .request import HostFacts, Request

__all__ = ["FORMATS", "HostFacts", "Request", "read_body", "recognise"]
