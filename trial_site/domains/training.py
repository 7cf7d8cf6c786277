"""Training a new domain's decoder. It needs no Django, so another process can do it."""

from collections.abc import Callable

from dialogue.domains.domain import Domain
from policy.baselines import HandWritten


def trained_understanding(
    domain: Domain, seed: int = 0, report: Callable[[str], None] = lambda step: None
) -> bytes:
    from dialogue.pipeline.understanding.training import train_understanding

    return train_understanding(domain, [], HandWritten(), seed, report).to_bytes()
