"""Commands that need no site."""
