"""A simulated fishery, for the demo, the tests and the benchmarks."""
