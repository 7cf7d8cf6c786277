"""The check of a worker's speakers and microphone. Its recording is never stored."""

import numpy as np
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from dialogue.errors import InputError
from dialogue.speech.audio import SAMPLE_RATE, from_pcm, resample, to_wav
from dialogue.speech.detector import FRAME, FRAME_SECS, VoiceDetector
from dialogue.speech.levels import is_too_loud, measure_levels
from trial_site.studies.models import Outcome, Participant

BEEP_COUNTS = (2, 3, 4, 5)
_MOST_SECS, _ENOUGH_SPEECH_SECS = 6, 0.5


def beep_count(participant: Participant) -> int:
    return BEEP_COUNTS[salted_hmac("beeps", participant.pseudonym).digest()[0] % len(BEEP_COUNTS)]


def beeps(participant: Participant) -> bytes:
    times = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    beep = 0.4 * np.sin(2 * np.pi * 660 * times) * np.hanning(len(times))
    # Wireless headphones take a moment to wake.
    sound = np.tile(np.pad(beep, (0, len(beep))), beep_count(participant))
    return to_wav(np.pad(sound, (SAMPLE_RATE // 2, 0)))


def check_devices(participant: Participant, beeps_heard: str, pcm: bytes, rate: int) -> None:
    """It listens for a voice and not for words, so that no accent fails it."""
    if beeps_heard != str(beep_count(participant)):
        raise InputError(
            _("That is not the number of beeps. Turn the sound up and play them again.")
        )
    if not 8000 <= rate <= 192_000 or len(pcm) % 2:
        raise InputError(_("The recording could not be read. Try again."))
    samples = resample(from_pcm(pcm)[: _MOST_SECS * rate], rate)
    detector, frames = VoiceDetector(), samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    if FRAME_SECS * sum(detector.probability(each) > 0.5 for each in frames) < _ENOUGH_SPEECH_SECS:
        raise InputError(
            _("We could not hear you. Check that the right microphone is chosen and not muted.")
        )
    levels, was_told = (
        measure_levels(samples),
        is_too_loud(participant.voice_level, participant.room_level),
    )
    participant.voice_level, participant.room_level = levels.speech, levels.background
    participant.save(update_fields=["voice_level", "room_level"])
    # Not everyone has a quieter room, so a second try passes.
    if is_too_loud(levels.speech, levels.background) and not was_told:
        raise InputError(
            _(
                "Your room is too loud, so the system may mishear you. Turn off any television or "
                "music, or move closer to the microphone. Then test it again, and you can go on."
            )
        )
    pass_check(participant)


def pass_check(participant: Participant) -> None:
    """Someone who left for want of a device may come back with one."""
    unchecked = Participant.objects.filter(pk=participant.pk, outcome__in=("", Outcome.NO_DEVICE))
    unchecked.filter(checked_at=None).update(checked_at=timezone.now(), outcome="")
