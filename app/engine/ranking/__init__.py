"""What someone would choose next: the implicit-feedback model."""
