"""Evaluation of vessel scores against cases, shared by `train` and `audit`."""
