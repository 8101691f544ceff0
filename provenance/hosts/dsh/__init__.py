"""DeepSeek Harness. `glue/` is what `provenance dsh install` copies into a profile; it calls `plugin.handle`."""

PROTOCOL = 1  # of the messages between the two; installed glue that speaks another stays off
