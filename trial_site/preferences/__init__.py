"""Which of two arms a worker prefers: the page, the pairs, and their analysis."""
