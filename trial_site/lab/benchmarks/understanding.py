"""How long the decoder and tracker take to train without corpora, and to follow one turn."""

import time
from random import Random

import numpy as np

from dialogue.tracker import Belief
from dialogue.understanding.examples import generate_examples
from dialogue.understanding.training import train_understanding
from policy.baselines import HandWritten
from trial_site.catalogue import DEFAULT_DOMAIN, find_domain


def run(seed: int) -> dict[str, object]:
    domain, start = find_domain(DEFAULT_DOMAIN), time.perf_counter()
    trained = train_understanding(domain, [], HandWritten(), seed)
    training_secs = time.perf_counter() - start
    belief, times = Belief(), []
    for example in generate_examples(domain, trained.decoder.lexicon, 2000, Random(seed + 2)):
        start = time.perf_counter()
        caller = trained.decoder.decode(example.heard, example.system_acts)
        belief = trained.tracker.update(belief, example.system_acts, caller)
        times.append(1000 * (time.perf_counter() - start))
    return {
        "training_secs": round(training_secs, 1),
        "turn_ms_median": round(float(np.median(times)), 2),
        "turn_ms_p99": round(float(np.percentile(times, 99)), 2),
    }
