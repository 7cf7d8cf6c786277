"""Tables that callers can search, and the words that go with them."""
