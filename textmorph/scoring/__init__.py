"""Similarity, fluency and grammar of sentences, and the metrics built on them."""
