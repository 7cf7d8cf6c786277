"""What Callroom itself says in a call that has no domain, and so no wording of its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Phrases:
    greeting: str = "Hello! How can I help you?"
    thinking: str = "One moment, please."
    silence: str = "Are you still there?"
    # In place of a reply that was lost with the connection.
    resumed: str = "Sorry, the line dropped for a moment. Where were we?"
    goodbye: str = "Thanks for calling. Goodbye!"


PHRASES = Phrases()
