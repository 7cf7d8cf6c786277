"""The version of how the system behaves. A study pins its parts, but it cannot pin code.

Add a line whenever a caller could notice a change in a study that exists: in what is understood,
chosen or said, or in the tasks. Then run `./run test tests/dialogue/test_behaviour.py --record`.
"""

# What each version changed, for the admin who decides whether a study goes on.
CHANGES = {
    1: "The first release, Callroom 0.1.0.",
    2: "The action mask, the choice of venue to offer and the threshold for a request changed, "
    "and a spoken reply pauses before a phone number or postcode.",
    3: "What a caller turns down stays ruled out, and the reply says so. No reply is given twice "
    "running, and the voice reads numbers, units, hours and addresses as words. "
    "A study that has the reader also understands wider wishes and more questions. "
    "After an exclusion or a withdrawal, the other calls' rewards are worked out again. "
    "Callers can interrupt by speaking, one who goes on as a reply begins makes one turn, and a "
    "detail that was cut off does not count towards objective success. Voices much quieter "
    "than the caller's take no turn. Whisper hears without a prompt, and Vosk keeps a turn whole.",
    4: "In a study with an agent, workers write a note of each call, and objective success goes by "
    "that note and no longer by the agent's words. Earlier calls keep their scores, and no figure "
    "pools the two. Only an agent or its caller ends its call, and an endpoint that stalls counts "
    "against its arm. In every study, a hang-up after a heard exchange counts even if the "
    "microphone had died, and a reply that was on the screen counts as given. Whisper tries fewer "
    "unlikely guesses, a turn that ends on fitting words waits less for want of a full stop, and "
    "after a sound check, quieter talk takes no first turn.",
    5: "One network understands callers in every domain, in place of the decoder and reader that "
    "the study pinned. What its decoder had learned from real calls is not used. Callers can ask "
    'for a row like the last, pick a value that was read out, state two goals and say "just pick '
    'one". A word that is only like a value is checked with the caller.',
}
VERSION = max(CHANGES)
