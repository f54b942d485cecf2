"""Readers and writers of tables, recipes and model directories."""
