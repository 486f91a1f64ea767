"""The reports of a signature and of its validation: their conclusions, and a file per kind of section."""
