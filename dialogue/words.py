"""Text as the decoder sees it."""

import re
import unicodedata

# Past this, a turn is cut short: it bounds the work that one turn can cause.
MAX_WORDS = 100


def words(text: str) -> list[str]:
    """Lower case, without accents, punctuation or apostrophes."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("&", " and "))
    plain = re.sub(r"['’‘`\u0300-\u036f]", "", plain)
    return re.findall(r"[^\W_]+", plain)[:MAX_WORDS]


def joined(text: str) -> str:
    """A phrase without its spaces, so that "gastro pub" and "gastropub" are the same."""
    return "".join(words(text))
