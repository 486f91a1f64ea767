"""The command line: `arguments` has the flags, and `commands` what each command does with them.

Heavy imports wait until a command runs, so that `--help` needs no numerical library.
"""
