"""What a study's settings add to its consent, and its usual texts, in the active language."""

from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

# The usual one needs Django's settings, which a reader of the plan's may not have.
from django.utils.translation.trans_null import gettext_noop

USUAL_TITLE = gettext_noop("Talk to a voice assistant")
USUAL_CONSENT = Path(__file__).with_name("consent.txt").read_text(encoding="utf-8").strip()
REWARDS_SENTENCE = gettext_noop(
    "A system of %(owner)s learns from your ratings: it is sent a score for some or all of your "
    "calls, which comes from your ratings and from our own estimate. If you withdraw, we tell it "
    "to take those back."
)
# Stored consents are searched for these three, and for the periods below, in English. So an
# earlier wording must go on being recognised.
KEYED_HASH_SENTENCE = gettext_noop(
    "Until the study closes we keep a scrambled form of your id (a keyed hash), apart from your "
    "calls and answers, only so that nobody takes part twice."
)
LISTENERS_SENTENCE = gettext_noop(
    "People whom the researchers invite (listeners) may read and hear your calls, to check what "
    "the system said. They are not told who you are."
)
LABELLER_SENTENCE = gettext_noop(
    "The text of your calls is sent to %(receiver)s, where a language model checks what the system "
    "said. Your voice and your platform id are not sent there. We cannot recall what has been sent."
)


def usual_texts() -> dict[str, str]:
    """For the settings of these names."""
    consent = "\n\n".join(map(_, USUAL_CONSENT.split("\n\n")))
    return {"title": _(USUAL_TITLE), "consent": consent}


def promises(plan: Any) -> list[str]:
    """Of a `StudyPlan`, a paragraph each."""
    whole_call = _(
        "We record each call from its start to its end: all that your microphone picks up, even "
        "while you are not speaking, and all that you hear."
    )
    receiver, owner = plan.labeller_run_by, plan.words_go_to or _("the researchers")
    told = (
        whole_call * plan.streams,
        _sent(plan.words_go_to, plan.voice_goes_to),
        _(LISTENERS_SENTENCE) * plan.listeners,
        _(LABELLER_SENTENCE) % {"receiver": receiver} * bool(receiver),
        _(REWARDS_SENTENCE) % {"owner": owner} * any(arm.is_sent_rewards for arm in plan.arms),
        " ".join(_periods(plan)),
    )
    return list(filter(None, told))


def _sent(words: str, voice: str) -> str:
    if words and voice:
        sent = _(
            "In some or all calls, the text of what you say is sent to %(words)s, and your voice "
            "is sent to %(voice)s as you speak. Your platform id is not."
        )
    elif voice:
        sent = _(
            "In some or all calls, your voice is sent to %(voice)s as you speak. "
            "Your platform id is not."
        )
    elif words:
        sent = _(
            "In some or all calls, the text of what you say is sent to %(words)s. "
            "Your voice and your platform id are not."
        )
    else:
        return ""
    return sent % {"words": words, "voice": voice} + " " + _("We cannot recall what has been sent.")


def _periods(plan: Any) -> list[str]:
    told = []
    if days := plan.keep_recordings_days:
        erased = ngettext(
            "We erase the recordings of your voice %(count)s day after you last take part.",
            "We erase the recordings of your voice %(count)s days after you last take part.",
            days,
        )
        told.append(erased % {"count": plan.number_for_workers(days)})
    if days := plan.keep_platform_ids_days:
        erased = ngettext(
            "We erase your platform id %(count)s day after you last take part.",
            "We erase your platform id %(count)s days after you last take part.",
            days,
        )
        told.append(erased % {"count": plan.number_for_workers(days)})
        if plan.pay:
            told.append(_("If pay is still due to you then, your id may stay until you are paid."))
        if plan.platform == "prolific":
            told.append(_(KEYED_HASH_SENTENCE))
    return told
