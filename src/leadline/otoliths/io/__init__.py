"""Readers and writers of scans, tables, models and checkpoints."""
