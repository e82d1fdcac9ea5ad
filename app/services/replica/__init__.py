"""The copy of the store in memory, from which reads are answered."""
