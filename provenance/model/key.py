"""What the state knows a conversation by. It is never given an id itself."""


class Owner:
    """Stands for the object that owns a conversation, and dies with it."""

    __slots__ = ("__weakref__",)


Key = bytes | Owner  # the former is an id's fingerprint
