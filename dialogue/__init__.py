"""The spoken dialogue system, without its learned policy and reward model."""
