"""How much someone would like a movie: explicit-feedback matrix factorisation."""
