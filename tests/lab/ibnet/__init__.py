"""Synthetic InfiniBand fabrics, for mknet and for the score."""
