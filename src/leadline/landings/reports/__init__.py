"""HTML reports, built from summaries."""
