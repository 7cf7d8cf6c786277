"""Moved to `trial_site.privacy`."""

from trial_site.privacy.copies import erase_expired_copies  # noqa: F401
from trial_site.privacy.held_exports import (  # noqa: F401
    delete_exports,
    delete_exports_with_recordings,
)
from trial_site.privacy.redaction import redact  # noqa: F401
from trial_site.privacy.withdrawal import delete_calls, withdraw  # noqa: F401
