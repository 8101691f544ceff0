"""Says where a cause comes from: in the program's source, and in a log. It SEES TEXT, and keeps and prints none.

A prompt is fixed text from templates, with values put in between. So next to a change stands some fixed text, and in
the source that same text is followed by a hole, such as `{now}`. That needs no parser for any language.

While the command has a request, `clues` takes the text around each change, `search` picks the few files that have some
of its words, and `templates` looks in those for fixed text with a hole at the change. `finder` keeps only paths and
line numbers, and gives the places on which a cause's occurrences agree. `records` needs no source.
"""
