"""The states of a submission, which is Prolific's record of one worker's try at a study."""

from datetime import timedelta

APPROVED, AWAITING_REVIEW, REJECTED = "approved", "awaiting review", "rejected"
RETURNED, SCREENED_OUT = "returned", "screened out"
AT_WORK, GIVEN_UP = ("active", "reserved"), (RETURNED, "timed out")
# No approval can come, so whatever they have earned goes as a bonus.
BEYOND_APPROVAL = (*GIVEN_UP, SCREENED_OUT)
# An approval has paid for their part, or may yet.
BARS_PART_PAY = (APPROVED, AWAITING_REVIEW, *AT_WORK)
# After this, Prolific approves in full whatever awaits review.
REVIEW_PERIOD = timedelta(days=21)
