"""The command line: a thin layer on the library. Heavy imports wait until a command runs."""
