"""Clustering of tickets, and compliance checks."""
