import numpy as np
import pytest
import soxr

from dialogue.speech.audio import from_pcm, to_pcm
from dialogue.speech.conversion import SAMPLE_RATES, Channel, Resampler, from_mu_law, to_mu_law
from dialogue.speech.levels import level_of


def tone(pitch, rate):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(rate) / rate)


def in_pieces(convert, samples, size):
    pcm = to_pcm(samples)
    return from_pcm(b"".join(convert(pcm[at : at + size]) for at in range(0, len(pcm), size)))


@pytest.mark.parametrize("rates", [(48000, 8000), (8000, 44100), (22050, 48000), (44100, 24000)])
def test_a_stream_in_odd_pieces_is_what_soxr_makes_of_the_whole(rates):
    sound, (source, target) = tone(440, rates[0]) / 2 + tone(2500, rates[0]) / 2, rates
    made = in_pieces(Resampler(source, target).convert, sound, 334)
    late = round(np.ceil(16 * max(1, source / target)) * target / source, 6)
    wanted = soxr.resample(sound, source, target)
    shifted = np.interp((np.arange(len(made)) - late) * 16, *fine(wanted, target))
    assert level_of((made - shifted)[500:-500]) < level_of(wanted) - 45


def fine(samples, rate):
    return np.arange(16 * len(samples)), soxr.resample(samples, rate, 16 * rate)


@pytest.mark.parametrize("rate", SAMPLE_RATES)
def test_a_frame_of_the_page_gives_a_whole_frame_at_once(rate):
    assert len(Resampler(rate, 8000).convert(bytes(2 * rate // 25))) == 2 * 8000 // 25


def test_a_telephone_carries_nothing_above_4_khz():
    assert level_of(in_pieces(Channel(48000, 48000, True).carry, tone(5000, 48000), 3840)) < -55


def test_mu_law_has_the_codes_of_g711():
    samples = np.array([0, 32767, -32768, 1000], "<i2").tobytes()
    assert to_mu_law(samples) == bytes([0xFF, 0x80, 0x00, 0xCE])
    assert np.frombuffer(from_mu_law(bytes([0xFF, 0x80, 0xCE])), "<i2").tolist() == [0, 32124, 988]
