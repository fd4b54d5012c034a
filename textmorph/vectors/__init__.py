"""fastText word vectors."""
