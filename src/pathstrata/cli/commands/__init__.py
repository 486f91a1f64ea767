"""Each file here is a command, with its help as docstring, `add_arguments(parser)` and `run(options)`."""
