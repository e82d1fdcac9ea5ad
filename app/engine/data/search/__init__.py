"""Finding movies by what people type."""
