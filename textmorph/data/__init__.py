"""The corpus, and the pairs and triplets made from it."""
