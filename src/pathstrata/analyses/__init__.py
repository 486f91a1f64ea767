"""The public read_*, find_* and load_model, and the results that they return."""
