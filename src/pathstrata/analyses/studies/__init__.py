"""Study files: reading and checking them, running them, and writing the one that reproduces a result."""
