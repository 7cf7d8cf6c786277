"""A domain's lexicon: its values and names, and the ways in which they get said and misheard."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dialogue.acts import DONTCARE, NAME
from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.examples import Example
from dialogue.pipeline.understanding.grammar import plain_words
from dialogue.pipeline.understanding.lexicon import SURE, Lexicon, Sense
from dialogue.pipeline.understanding.numbers import spoken_forms
from dialogue.pronunciation import dictionary
from dialogue.words import joined, words

# A recogniser's habitual mistake is learned if it stands for its value this often,
_MISTAKE_PRECISION = 0.1
# and for this many different callers.
_MISTAKE_CALLERS = 3
# Of a slot's values. Each is compared with the whole dictionary.
_MOST_SOUNDED = 300


def build_lexicon(domain: Domain, real: Sequence[Example] = ()) -> Lexicon:
    plain = frozenset(plain_words(domain))
    senses: dict[str, list[Sense]] = defaultdict(list)

    def add(key: str, sense: Sense) -> None:
        """Earlier senses outrank later ones, except that a word can be a value of two slots."""
        rivals = senses[key]
        equal = all(other.match == sense.match or not other.value for other in rivals)
        if key and sense not in rivals and (equal or sense.match not in SURE):
            rivals.append(sense)

    def lexicon() -> Lexicon:
        values = [(slot, value) for slot, each in domain.informable.items() for value in each]
        values += ((NAME, name) for name in domain.names)
        found = {key: tuple(each) for key, each in sorted(senses.items()) if each}
        yes_no = {
            slot: (answers.yes, answers.no)
            for slot in domain.informable
            if (answers := domain.slots[slot].yes_no)
        }
        return Lexicon(found, tuple(sorted(plain)), tuple(values), yes_no)

    for phrase, sense in _phrases(domain, plain):
        add(joined(phrase), sense)
    for word, sense in _sound_alikes(domain, plain):
        if not senses.get(word) or all(each.match not in SURE for each in senses[word]):
            add(word, sense)
    for key, sense in _mistakes(lexicon(), real):
        add(key, sense)
    return lexicon()


def _phrases(domain: Domain, plain: frozenset[str]) -> Iterator[tuple[str, Sense]]:
    values = [(slot, value) for slot, each in domain.spoken_values.items() for value in each]
    yield from ((value, Sense("exact", slot, value)) for slot, value in values)
    for slot, value in values:
        for said in spoken_forms(value):
            # "One" is more often just a word.
            yield said, Sense("common" if said == "one" else "exact", slot, value)
    for slot, value in values:
        for synonym in (*domain.slots[slot].synonyms.get(value, ()), f"{value}s"):
            yield synonym, Sense("synonym", slot, value)
    slots = {slot: domain.slots[slot] for slot in (*domain.informable, *domain.requestable)}
    labels = {wording.label for wording in slots.values()}
    for slot, wording in slots.items():
        # "Price" names the price range only in a table that has no price.
        names = (name for name in wording.names if name == wording.label or name not in labels)
        yield from ((name, Sense("slot", slot)) for name in names)
        yield from ((word, Sense("common", slot)) for word in wording.synonyms.get(DONTCARE, ()))

    uses = Counter(word for name in domain.names for word in set(words(name)))
    uses.update(word for _, value in values for word in words(value))
    for name in domain.names:
        parts = words(name)
        core = [word for word in parts if word != "the" and word not in domain.nouns]
        for form in (parts, parts[1:] if parts[:1] == ["the"] else parts, core):
            # A name like "Ask" is more often just a word.
            match = "common" if plain.issuperset(form) and len(form) < 3 else "exact"
            yield " ".join(form), Sense(match, NAME, name)
        yield from ((said, Sense("exact", NAME, name)) for said in spoken_forms(name))
        for start in range(len(core) if len(core) > 2 else 0):
            pair = core[start : start + 2]
            if len(pair) == 2 and any(uses[word] == 1 and word not in plain for word in pair):
                yield " ".join(pair), Sense("part", NAME, name)
    for slot, value in values:
        for word in words(value) if len(words(value)) > 1 else ():
            if uses[word] == 1 and word not in plain:
                yield word, Sense("part", slot, value)


def _sound_alikes(domain: Domain, plain: frozenset[str]) -> Iterator[tuple[str, Sense]]:
    """Dictionary words within one phone of a value."""
    entries = {word: each[0] for word, each in dictionary().items() if word.isalpha()}
    letters = {phone: chr(65 + i) for i, phone in enumerate(sorted(set().union(*entries.values())))}
    sounds = {word: "".join(map(letters.__getitem__, phones)) for word, phones in entries.items()}
    spellings, codes = list(sounds), list(sounds.values())
    for slot, values in domain.spoken_values.items():
        by_use = sorted(values, key=lambda value: -len(domain.matching({slot: value})))
        for value in values if len(values) <= _MOST_SOUNDED else by_use[:_MOST_SOUNDED]:
            if not all(word in sounds for word in words(value)):
                continue
            sound = "".join(sounds[word] for word in words(value))
            near = process.extract(
                sound,
                codes,
                scorer=Levenshtein.distance,
                score_cutoff=int(len(sound) > 2),
                limit=60,
            )
            for _, distance, index in near:
                if distance == 0 or spellings[index] not in plain:
                    yield spellings[index], Sense("sound" if distance else "homophone", slot, value)


def _mistakes(lexicon: Lexicon, real: Sequence[Example]) -> Iterator[tuple[str, Sense]]:
    """Phrases that a recogniser tends to write when it misses a value altogether."""
    seen: Counter[str] = Counter()
    callers: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for example in real:
        sentences = [words(hypothesis.text) for hypothesis in example.heard]
        mentions = [lexicon.mentions(sentence) for sentence in sentences]
        found = {
            (each.sense.slot, each.sense.value)
            for listed in mentions
            for each in listed
            if each.sense.match in SURE
        }
        phrases = set()
        for sentence, listed in zip(sentences[:3], mentions, strict=False):
            taken = {i for m in listed if m.sense.match in SURE for i in range(m.start, m.end)}
            for start in range(len(sentence)):
                for end in range(start + 1, min(start + 3, len(sentence)) + 1):
                    if not taken.issuperset(range(start, end)):
                        phrases.add("".join(sentence[start:end]))
        seen.update(phrases)
        for act in example.acts:
            missed = act.kind == "inform" and (act.slot, act.value) not in found
            for phrase in phrases if missed and act.value != DONTCARE else ():
                callers[phrase, act.slot, act.value].append(example.caller)
    for (phrase, slot, value), who in sorted(callers.items()):
        if len(set(who)) >= _MISTAKE_CALLERS and len(who) >= _MISTAKE_PRECISION * seen[phrase]:
            yield phrase, Sense("learned", slot, value)
