"""Readers and writers. They interpret files, and decide nothing statistical."""
