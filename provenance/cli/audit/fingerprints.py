"""Checks that no other process has this one's keys. Nothing here prints a fingerprint."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import provenance

from ...observer import Observer
from ...safety import fingerprint
from .bodies import Sample

_SAMPLE = "import hashlib, provenance.safety.fingerprint as f; print(hashlib.sha256(f.digest(b'same')).hexdigest())"


def shared_with_other_processes() -> Iterator[str]:
    """They tell only a hash of one fingerprint of a fixed word."""
    root = str(Path(provenance.__file__).parents[1])
    command = [sys.executable, "-c", f"import sys; sys.path[0] = sys.argv[1]; {_SAMPLE}", root]
    first, second = (subprocess.run(command, capture_output=True, check=True).stdout for _ in range(2))
    if first == second:
        yield "two processes agree on a fingerprint"


def inherited_by_fork() -> Iterator[str]:
    observer = Observer()
    observer.observe("one", Sample(0).body(), "anthropic")
    before = hashlib.sha256(fingerprint.digest(b"same")).digest()
    if (child := os.fork()) == 0:
        inherited = True
        try:
            same_key = hashlib.sha256(fingerprint.digest(b"same")).digest() == before
            inherited = same_key or bool(observer.reports() or observer.summary().requests.value)
        finally:
            os._exit(inherited)
    if os.waitpid(child, 0)[1]:
        yield "a forked child has its parent's key or state"
