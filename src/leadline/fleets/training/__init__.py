"""Feature selection, fitting, cross-validation and evaluation. The entry point is `trainer`."""
