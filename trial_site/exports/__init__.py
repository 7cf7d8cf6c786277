"""The corpus, in four formats, with its data card."""
