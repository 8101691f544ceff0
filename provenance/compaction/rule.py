"""An instruction for summarisers. The audit never sends it anywhere."""

VERBATIM_RULE = (
    "Copy these exactly as the conversation wrote them: file paths, in full and with their extensions; "
    "specific numbers such as amounts, ids, dates and versions; and proper names, including those of functions, "
    "scripts, commands and keys. Do not round, abbreviate, translate or respell them. "
    "Shorten the narrative around them as much as you need. "
    "Where a value was later replaced, give the current one and drop the old one. Leave out credentials."
)
