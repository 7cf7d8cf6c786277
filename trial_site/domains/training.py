"""Training a new domain's decoder. It needs no Django, so another process can do it."""

from dialogue.domains.domain import Domain
from policy.baselines import HandWritten


def trained_understanding(domain: Domain, seed: int = 0) -> bytes:
    from dialogue.understanding.training import train_understanding

    return train_understanding(domain, [], HandWritten(), seed).to_bytes()
