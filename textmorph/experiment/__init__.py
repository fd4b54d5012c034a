"""Jobs: cached stages, training, evaluation and their records."""
