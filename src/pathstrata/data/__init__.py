"""What the methods work on: cohorts, outcomes, gene sets and gene identifiers."""

from pathlib import Path

EMBEDDED = Path(__file__).parent / "embedded"
