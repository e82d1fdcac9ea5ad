"""The process that runs retrains and looks after the store."""
