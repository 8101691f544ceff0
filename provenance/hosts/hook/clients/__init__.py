"""SEES TEXT, and keeps none. One file for each HTTP client library. None of them imports its library.

A file has two functions. `describe` takes the arguments of the method that sends, and gives a `Sent` if they may be a
model's request. `follow(response, exchange)` shows the exchange the response's bytes, as the caller reads them.
"""
