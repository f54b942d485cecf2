"""Model serialisation, tree ensembles, fold assignment and classification metrics."""
