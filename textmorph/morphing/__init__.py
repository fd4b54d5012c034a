"""Writing middles and paths."""
