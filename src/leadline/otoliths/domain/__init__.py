"""Data classes, table schemas, summary types and measurement definitions."""
