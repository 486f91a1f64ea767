"""Steps between reading a cohort and analysing it."""
