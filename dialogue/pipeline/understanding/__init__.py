"""From N-best text to N-best dialogue acts."""
