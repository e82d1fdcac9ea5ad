"""The quality of lists, beside the peers: `python -m benchmarks.lists`."""
