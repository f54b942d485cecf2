"""Atomic output, output validation, and the readers and writers of files other than tables."""
