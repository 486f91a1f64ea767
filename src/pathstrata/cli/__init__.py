"""The command line: a thin layer on the library, a file per command. Heavy imports wait until a command runs."""
