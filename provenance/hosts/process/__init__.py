"""`provenance.init()`: an observer in the program's own process, fed by `hosts/hook/`."""
