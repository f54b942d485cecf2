"""Readers and writers for files and for the Global Fishing Watch API."""
