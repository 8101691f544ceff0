"""Which plugin is behind a section, an injected message or a call. The surest kind of evidence that there is decides.

The host names no owner, so every answer is Estimated. Where the evidence fits several plugins, it gives them all.
"""

from collections.abc import Iterable, Sequence

from ...safety.names import WITHHELD
from .agent import BlameClues, Sender, UserPlugin

# How the host's own sections and messages are named. They are a plugin's only if it was seen to register them.
_HOSTS_OWN = (
    *"approval: deployment: harness: mcp: plan: sandbox: subagent: tool: working-directory:".split(),
    *"mcp-resource-servers repeat-tool-reminder runtime-context time-context @deepseek-ai/".split(),
)
_MINOR_SHARE = 0.2  # a sender with less of what came under one name is a bystander, such as a one-line greeting


class Blame:
    def __init__(self, plugins: Sequence[UserPlugin], clues: BlameClues) -> None:
        self._plugins, self._clues = plugins, clues

    def for_section(self, name: str) -> list[UserPlugin]:
        """A section that a listener edits is not its owner's fault, unless the owner's own text changed too."""
        owners = self._owners(name)
        if name not in self._clues.edits:
            return owners
        listeners = [plugin for plugin in self._plugins if plugin.edits]
        editors = [each for each in listeners if name in each.mentions and each not in owners] or listeners
        return _distinct(editors if self._clues.edits[name] else owners + editors)

    def for_injected(self, name: str) -> list[UserPlugin]:
        senders = self._main_senders(name)
        if not senders:
            return self.for_section(name)
        injecting = [plugin for plugin in self._plugins if plugin.injects]
        return _distinct(plugin for sender in senders for plugin in self._behind(sender, injecting))

    def for_calls(self) -> list[UserPlugin]:
        return _distinct(plugin for sender in self._main_senders(None) for plugin in self._behind(sender, []))

    def _owners(self, name: str) -> list[UserPlugin]:
        if registered := [plugin for plugin in self._plugins if name in plugin.registered]:
            return registered
        if name.startswith(_HOSTS_OWN):
            return []
        unmatched = [plugin for plugin in self._plugins if plugin.has_unmatched]
        return _mentioning(unmatched, name) or _mentioning(self._plugins, name) or unmatched

    def _main_senders(self, name: str | None) -> list[Sender]:
        sizes = self._clues.sent.get(name, {})
        return [sender for sender, size in sizes.items() if size >= _MINOR_SHARE * max(sizes.values())]

    def _behind(self, sender: Sender, otherwise: list[UserPlugin]) -> list[UserPlugin]:
        if sender.name.startswith(_HOSTS_OWN):
            return []
        if named := [plugin for plugin in self._plugins if sender.name in plugin.aliases]:
            return named
        if sender.is_plugin and sender.name != WITHHELD:  # no row has that name, or the plugin has been unloaded
            return [UserPlugin(sender.name_to_show or sender.name)]
        return _mentioning(otherwise, sender.name) or _mentioning(self._plugins, sender.name) or otherwise


NOBODY = Blame([], BlameClues())


def _mentioning(plugins: Sequence[UserPlugin], name: str) -> list[UserPlugin]:
    """Those that spell the name out, or after which it is named, as in `my-plugin:clock`."""
    return [each for each in plugins if name in each.mentions or not each.aliases.isdisjoint(name.split(":"))]


def _distinct(plugins: Iterable[UserPlugin]) -> list[UserPlugin]:
    return list(dict.fromkeys(plugins))
