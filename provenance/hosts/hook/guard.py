"""`safety.guard`, which is slow to load, put off until the first error."""

from __future__ import annotations


class contained:
    """`with contained() as guard:` ends the block at an error of ours, and `guard.failed` then says so."""

    failed = False

    def __enter__(self) -> contained:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None:
            return False
        try:
            from ...safety import guard
        except Exception:  # this process may have given up the right to read our files
            self.failed = isinstance(error, Exception)
        else:
            self.failed = guard.contained().__exit__(kind, error, traceback)
        return self.failed
