"""The pages, one module for each tab."""
