"""Labelled turns to learn from, and the training of the network and the tracker on them."""
