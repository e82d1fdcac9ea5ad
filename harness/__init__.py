"""Real servers, databases, load and data sets, shared by the tests and the benchmarks."""
