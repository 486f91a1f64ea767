"""The public functions, and all that lies between a request and the method that answers it.

Flags, a study file and keywords each become a `specification`. `checks` loads what that names and holds it against the
`cohorts`. The `run_*` function of its type, which stands beside the public function, calls the method and gives one
of the `results`, which saves the specification as a `study_file`. `studies` runs those of a file or a command in turn.
"""
