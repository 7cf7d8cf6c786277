"""A German study's cards, and a language file that is made up."""

from babel.messages.pofile import read_po, write_po

from tests.conftest import unavailable

CARD = {
    "id": "öffnung",
    "card": "Sie möchten am Freitag essen.\nFragen Sie, wann ein Tisch frei ist und was er kostet.",
    "answers": {"Datum": "3. Mai 2027", "Preis": "12,50 €", "Mit Terrasse?": "ja"},
    "script": ["Guten Tag, wann ist ein Tisch frei?"],
}


def need_espeak():
    from callroom.parts.catalogue import find_language, speech_models

    if not speech_models(find_language("de")).has("espeak"):
        unavailable("espeak-ng is not installed.")


def fill_in(path, translate):
    """Give each text of a drafted file a translation, and leave its settings empty."""
    with path.open("rb") as file:
        catalogue = read_po(file)
    for each in filter(lambda each: each.id, catalogue):
        if each.pluralizable:
            each.string = (translate(each.id[1]),) * catalogue.num_plurals
        else:
            each.string = "-" if each.context == "setting" else translate(each.id)
    with path.open("wb") as file:
        write_po(file, catalogue)
