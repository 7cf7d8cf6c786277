"""What an agent can do besides talk: tools, the worlds that they change, and scenarios."""
