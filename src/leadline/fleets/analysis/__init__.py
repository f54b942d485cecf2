"""Computation on scores and records: ratings, audit cases, identity changes, ports and inspections."""
