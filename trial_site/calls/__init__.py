"""The call page, its socket, turns and ratings."""
