"""Moved to `trial_site.privacy`."""

from trial_site.privacy.retention import (  # noqa: F401
    Kept,
    check_promises,
    erase_rows,
    expiring,
    losses,
)
