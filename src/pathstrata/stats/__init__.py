"""Statistics on whole matrices. Nothing here knows about cohorts, genes or files."""
