"""One profile's folder. Of the user's files, only the list of bundles in `package.json` is ever changed."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from .. import CommandError

BUNDLE = "context-provenance"
SHIPPED = ("sdk", "sdk-minimal", "web", "headless", "acp")


def dsh_home() -> Path:
    """As the host finds it."""
    return Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().absolute()


class Profile:
    def __init__(self, name: str) -> None:
        if name in ("", ".", "..", "node_modules") or re.search(r"[/\\]", name):
            raise CommandError(f"{name!r} is no profile name. Give the name of a folder in $DSH_HOME/profiles.")
        self.name, self.home = name, dsh_home()
        self.folder = self.home / "profiles" / name
        self.manifest = self.folder / "package.json"
        self.bundle = self.folder / "node_modules" / BUNDLE
        self._saved = self.bundle / "package.json.before"
        if not self.manifest.exists() and name not in SHIPPED:
            known = sorted({*SHIPPED, *(path.parent.name for path in self.home.glob("profiles/*/package.json"))})
            raise CommandError(f"there is no profile {name} in {self.home}. Choose one of: {', '.join(known)}.")

    def is_listed(self) -> bool:
        return self.manifest.exists() and BUNDLE in _bundles(self._read())

    def is_added_by_host(self) -> bool:
        """By `dsh plugin add`. The bundle is then pnpm's, and may be a link to the user's clone."""
        return self.manifest.exists() and BUNDLE in (self._read().get("dependencies") or ())

    def add(self, staged: Path) -> None:
        """Puts the bundle in place, then lists it: some hosts do not boot if a listed bundle is missing."""
        shutil.copytree(staged, self.bundle)
        self.bundle.chmod(self.bundle.parent.stat().st_mode)
        shutil.copy(self.manifest, self._saved)
        manifest = self._read()
        # Ahead of the user's plugins, so that ours hears each of them register its sections.
        hosts_own = list(takewhile(lambda name: str(name).startswith("@deepseek-ai/"), _bundles(manifest)))
        _bundles(manifest).insert(len(hosts_own), BUNDLE)
        self._write(self._formatted(manifest))

    def remove(self) -> bool:
        """Restores the manifest byte for byte, unless the user has changed it since."""
        if self.bundle.is_symlink():  # `dsh plugin remove` leaves its link to the user's clone
            self.bundle.unlink()
        found = self.is_listed() or self.bundle.exists()
        if self.is_listed():
            manifest = self._read()
            _bundles(manifest)[:] = [name for name in _bundles(manifest) if name != BUNDLE]
            saved = self._saved.read_bytes() if self._saved.exists() else b""
            self._write(saved if _parsed(saved) == manifest else self._formatted(manifest))
        if self.bundle.exists():
            shutil.rmtree(self.bundle)
        with suppress(OSError):  # goes only if it is an empty folder, which the first hosts also make as they boot
            self.bundle.parent.rmdir()
        return found

    @contextmanager
    def restored_on_error(self) -> Iterator[None]:
        """If the block fails or is interrupted, the manifest and any earlier bundle are put back as they were."""
        manifest = self.manifest.read_bytes()
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, BUNDLE)
            if self.is_listed() and self.bundle.exists():
                shutil.copytree(self.bundle, copy)
            try:
                yield
            except BaseException:
                self.remove()
                if copy.exists():
                    shutil.copytree(copy, self.bundle)
                self._write(manifest)
                raise

    def _read(self) -> dict[str, Any]:
        if manifest := _parsed(self.manifest.read_bytes()):
            return manifest
        raise CommandError(f"{self.manifest} is not JSON with a list at dsh.profile.bundles. Repair it, and try again.")

    def _formatted(self, manifest: dict[str, Any]) -> bytes:
        """With the indentation and line ends that the file has now."""
        old = self.manifest.read_bytes()
        indent = re.search(rb"\n([ \t]+)", old)
        text = json.dumps(manifest, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
        if b"\r\n" in old:
            text = text.replace("\n", "\r\n")
        return text.encode("utf-8", "backslashreplace")

    def _write(self, content: bytes) -> None:
        target = self.manifest.resolve()  # it may be a link into the user's dotfiles
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        draft.write_bytes(content)
        shutil.copymode(target, draft)
        draft.replace(target)


def _parsed(content: bytes) -> dict[str, Any] | None:
    with suppress(ValueError, AttributeError, RecursionError):
        manifest: dict[str, Any] = json.loads(content)
        if isinstance(_bundles(manifest), list):
            return manifest
    return None


def _bundles(manifest: dict[str, Any]) -> Any:
    return manifest.setdefault("dsh", {}).setdefault("profile", {}).setdefault("bundles", [])
