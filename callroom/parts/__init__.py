"""The registry of parts, and putting an arm together from them."""
