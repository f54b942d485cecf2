"""One module per command. Each function reads, validates, computes and writes."""
