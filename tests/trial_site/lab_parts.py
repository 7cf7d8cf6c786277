"""Parts as a lab might write them, some of them badly."""

import contextlib
import json
import os
import re
import sys
import time
from pathlib import Path

import numpy as np

from callroom import Action, Arm, Decision, ModelRequest, TextHypothesis, WholeTurnRecogniser


def misbehave(said):
    if "raise" in said:
        raise KeyError(said)
    if "exit" in said:
        sys.exit(1)
    if "crash" in said:
        os._exit(3)
    if "doze" in said:
        time.sleep(3)
    if "regex" in said:
        re.fullmatch(r"(a+)+b", "a" * 60)
    while "swallow" in said:
        with contextlib.suppress(BaseException):
            misbehave("spin")
    while "spin" in said:
        pass


class Moody:
    """It misbehaves when it is told to."""

    speculative = False

    def __init__(self, domain, size=1, diary=os.devnull):
        self.words, self._diary = np.zeros(size), Path(diary)

    def choose(self, situation, allowed, rng):
        said = situation.heard[0].text if situation.heard else "raise"
        with self._diary.open("a") as diary:
            print(json.dumps([past.said for past in situation.history] + [said]), file=diary)
        print("This is no frame.")
        misbehave(said)
        if "cheat" in said:
            return Decision(Action("inform_byname"))
        return None if "nothing" in said else Decision(allowed[-1], q_mean=np.float32(1))

    def learn(self, episode):
        self.words += sum(len(each.heard[0].text) for each in episode.situations if each.heard)

    def to_arrays(self):
        return {"words": self.words}

    def restore(self, arrays):
        self.words = arrays["words"].copy()


class Forgetful(Moody):
    def choose(self, situation, allowed, rng):
        return Decision(allowed[0])

    def learn(self, episode):
        self.words += np.random.default_rng().random()


class Parrot:
    def __init__(self, domain):
        pass

    def reply(self, turn):
        yield "You said this. "
        misbehave(turn.said)
        yield turn.said
        turn.requests.append(ModelRequest("parrot", tokens_out=7))
        turn.ends_call = "bye" in turn.said


class Skimmer(Arm):
    reads_transcript = True

    def __init__(self, domain):
        pass

    def judge(self, call):
        misbehave(str(call.transcript))

    def learn(self, call, verdict, rating):
        return None


class Deaf(WholeTurnRecogniser):
    def __init__(self, domain):
        self.text = "greek food"

    def recognise(self, samples):
        return [TextHypothesis(self.text, 1.0)]


class Hum:
    sample_rate = 8000

    def __init__(self, domain):
        pass

    def samples(self, text, slow):
        return 0.1 * np.sin(np.arange(800))
