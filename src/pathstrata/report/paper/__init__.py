"""What a paper needs from a run: its methods in prose, and a reporting checklist."""
