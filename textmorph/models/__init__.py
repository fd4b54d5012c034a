"""The trainable models, as Lightning modules."""
