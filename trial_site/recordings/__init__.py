"""Both sides of a call on one clock, and the turns and measures that come from them."""
