"""Code shared by all workflows. It contains no fisheries logic."""
