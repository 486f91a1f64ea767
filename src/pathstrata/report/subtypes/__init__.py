"""The reports of subtypes and of their replication: their conclusions, and a file per kind of section."""
