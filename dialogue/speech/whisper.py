"""Whisper on CTranslate2, prompted with the domain's words."""

import math
from pathlib import Path

import ctranslate2
import numpy as np
from tokenizers import Tokenizer
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from dialogue.acts import TextHypothesis
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.recogniser import n_best
from dialogue.speech.vocabulary import Vocabulary, spoken_words

_BEAM = 4
# The encoder's time grows with its window. It was trained on 30 s, and errs below about 10.
_SHORTEST_WINDOW_SECS = 12
_LONGEST_WINDOW_SECS = 30
_TOKENS_PER_SEC = 7
_PROMPT_TOKENS = 120
_TASK = ("<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>")
_FRAME, _HOP = 400, 160


class Whisper:
    def __init__(self, folder: Path, vocabulary: Vocabulary, threads: int = 2) -> None:
        self._model = ctranslate2.models.Whisper(
            str(folder), compute_type="int8", inter_threads=2, intra_threads=threads
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._filters = mel_filter_bank(
            1 + _FRAME // 2, self._model.n_mels, 0, 8000, SAMPLE_RATE, "slaney", "slaney"
        )
        hint = self._tokenizer.encode(f" {vocabulary.prompt}", add_special_tokens=False).ids
        special = [self._tokenizer.token_to_id(token) for token in ("<|startofprev|>", *_TASK)]
        self._prompt = [special[0], *hint[:_PROMPT_TOKENS], *special[1:]]

    def stream(self) -> "_Stream":
        return _Stream(self)

    def transcribe(self, samples: np.ndarray) -> tuple[TextHypothesis, ...]:
        samples = samples[: _LONGEST_WINDOW_SECS * SAMPLE_RATE]
        if not samples.any():
            return ()
        secs = len(samples) / SAMPLE_RATE
        features = ctranslate2.StorageView.from_array(self._log_mel(samples)[None])
        # Whisper may use half of max_length. The limit ends its loops of repeated words early.
        limit = 12 + math.ceil(_TOKENS_PER_SEC * secs)
        (result,) = self._model.generate(
            features,
            [self._prompt],
            beam_size=_BEAM,
            num_hypotheses=_BEAM,
            length_penalty=0,
            max_length=min(448, len(self._prompt) + limit + max(0, limit - len(self._prompt))),
            return_scores=True,
        )
        texts = (
            " ".join(spoken_words(self._tokenizer.decode(ids))) for ids in result.sequences_ids
        )
        return n_best(zip(texts, result.scores, strict=True))

    def _log_mel(self, samples: np.ndarray) -> np.ndarray:
        secs = min(
            max(_SHORTEST_WINDOW_SECS, len(samples) // SAMPLE_RATE + 3), _LONGEST_WINDOW_SECS
        )
        logs = spectrogram(
            np.pad(samples, (0, _FRAME)),
            window_function(_FRAME, "hann"),
            _FRAME,
            _HOP,
            power=2.0,
            mel_filters=self._filters,
            log_mel="log10",
        )
        # The padding is silence, which needs no transform.
        padded = np.full((len(logs), secs * SAMPLE_RATE // _HOP), logs.max() - 8, dtype=np.float32)
        frames = min(logs.shape[1], padded.shape[1])
        padded[:, :frames] = np.maximum(logs[:, :frames], logs.max() - 8)
        return (padded + 4) / 4


class _Stream:
    def __init__(self, whisper: Whisper) -> None:
        self._whisper = whisper
        self._chunks: list[np.ndarray] = []

    def accept(self, samples: np.ndarray) -> None:
        self._chunks.append(samples)

    def partial(self) -> str:
        return ""

    def result(self) -> tuple[TextHypothesis, ...]:
        return self._whisper.transcribe(np.concatenate(self._chunks)) if self._chunks else ()

    def reset(self) -> None:
        self._chunks = []
