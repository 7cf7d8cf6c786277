import re

import pytest

from callroom.parts.catalogue import find_language, speech_models
from dialogue.acts import top_text
from dialogue.agents.speakable import Sentences
from dialogue.languages.files import SHIPPED, catalogue_in, untranslated
from dialogue.languages.language import Language
from dialogue.languages.scripts import units_of
from dialogue.scoring.answers import is_answer, is_yes_no
from dialogue.speech.aloud import read_aloud
from dialogue.speech.audio import resample
from dialogue.speech.listener import transcribe
from dialogue.speech.models import piper_path
from dialogue.speech.overlap import is_backchannel, says_yes
from dialogue.speech.vocabulary import Vocabulary
from dialogue.speech.whisper import _in_own_script
from dialogue.words import spoken_words
from tests.language_files import ROOT, texts
from tests.trial_site.in_german import need_espeak

DE, ES = find_language("de"), find_language("es")
FILES = sorted(SHIPPED.glob("*.po"))


def entries(catalogue):
    return {
        (e.context, e.id, frozenset(path for path, _ in e.locations)) for e in catalogue if e.id
    }


def test_each_shipped_file_translates_every_text_and_no_other():
    wanted = entries(texts())
    assert [path.stem for path in FILES] == ["de", "es"]
    for path in FILES:
        assert entries(catalogue_in(path)) == wanted, "Run `python -m tests.language_files`."
        assert untranslated(path) == []


def test_no_page_of_a_worker_has_words_that_are_not_marked_for_translation():
    pages = ("studies/*", "calls/*", "preferences/[cs]*", "scenarios/task*", "error*", "[45]0[04]*")
    pages += ("403_*", "429*", "restored*")
    for_staff = r"{% if signing_in %}.*?{% elif.*?%}|<p[^>]* lang=\"en\".*?</p>"
    blocks = r"{% blocktranslate.*?endblocktranslate %}|{% block (step|width) %}.*?{% endblock %}"
    for path in (path for each in pages for path in (ROOT / "templates").glob(each)):
        left = re.sub(
            rf"(?s){for_staff}|{blocks}|{{%.*?%}}|{{{{.*?}}}}|{{#.*?#}}", "", path.read_text()
        )
        labels = re.findall(r'(?:aria-label|placeholder|title|alt)="([^"]*)"', left)
        assert not re.findall(r"[A-Za-z]+", re.sub("<[^>]*>", "", left) + "".join(labels)), path


def test_no_script_of_a_worker_has_a_sentence_that_is_not_marked_for_translation():
    for path in (ROOT / "static/call").glob("*.js"):
        code = re.sub(r"(?s)//[^\n]*|/\*.*?\*/|gettext\(\"[^\"]*\"", "", path.read_text())
        assert not re.findall(r"[\"`] ?[A-Z][a-z]*[ ,:'…][^\"`\n]*", code), path


@pytest.mark.parametrize(
    ("language", "true", "right", "wrong"),
    [
        (DE, "21", ["einundzwanzig", "ca. 21", "Nr. 21"], ["zwölf", "21 oder 22", "nicht 21"]),
        (DE, "1.500 €", ["1500", "1500 Euro", "1.500,00"], ["1,50", "150", "1500 $"]),
        (DE, "12,50 €", ["12,5", "12.50", "zwölf Euro fünfzig"], ["12", "1250,00", "weiß nicht"]),
        (DE, "2027-05-03", ["3. Mai", "am dritten Mai 2027", "3.5.2027"], ["3. März", "4. Mai"]),
        (DE, "3. Juni 2027", ["03.06.2027", "3 Juni"], ["3. Juli 2027"]),
        (DE, "19:30 Uhr", ["um 19.30", "neunzehn Uhr dreißig"], ["19 Uhr", "18:30"]),
        (DE, "Montag", ["am Montag"], ["Sonntag", "Montag oder Dienstag"]),
        (DE, "Größe Müller", ["grösse müller", "Groesse Mueller"], ["Größe Meier", "Müller"]),
        (DE, "4711", ["vier sieben eins eins"], ["vier sieben eins zwei"]),
        (DE, "ja", ["yes", "Ja", "ja genau"], ["no", "nein", ""]),
        (ES, "32", ["treinta y dos"], ["treinta y tres", "32 o 33"]),
        (ES, "3 de mayo de 2027", ["el tres de mayo", "3/5/2027"], ["3 de marzo"]),
        (ES, "sí", ["yes", "si"], ["no"]),
        (ES, "EL 12", ["el12"], ["12"]),
        (Language("hi"), "किला", ["किला।"], ["कुल"]),
        (Language("ar"), "42", ["٤٢"], ["٤٣"]),
    ],
)
def test_an_answer_counts_in_the_forms_of_its_language(language, true, right, wrong):
    assert [each for each in right + wrong if is_answer(each, true, "", language)] == right


def test_a_yes_or_no_is_told_in_its_own_language():
    assert is_yes_no("Nein", DE)
    assert not is_yes_no("Nein")


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        (DE, "Am 2027-05-03 für €12.50.", "Am dritten Mai 2027 für 12,50 Euro."),
        (DE, "Tel. 030 123456, Nr. AB-12C", "Telefon 0 3 0, 1 2 3 4 5 6, Nummer A B, 1 2 C"),
        (DE, "Tisch 12. Es kostet 12500 €.", "Tisch 12. Es kostet 12500 Euro."),
        (ES, "Sr. Gil, el 2027-05-03: 1 €", "señor Gil, el 3 de mayo de 2027: 1 euro"),
    ],
)
def test_dates_money_and_codes_are_read_aloud_in_the_language(language, written, said):
    assert read_aloud(written, language=language) == said


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        (DE, ["Am 3. Mai ist z. B. Tisch Nr. 5 frei.", "Passt das?"]),
        (Language("zh"), ["你好。", "几位？"]),
        (Language("fa"), ["چه می\u200cخواهید؟", "بفرمایید."]),
    ],
)
def test_a_streamed_reply_breaks_only_between_its_sentences(language, sentences):
    assert list(Sentences(iter(" ".join(sentences)), language=language)) == sentences


def test_only_a_listeners_words_pass_over_a_reply():
    assert is_backchannel("mhm ja alles klar", DE)
    assert not is_backchannel("nein größer", DE)
    assert not is_backchannel("انتظر من فضلك", Language("ar"))
    assert says_yes("sí gracias", ES)


def test_words_keep_their_script_and_go_by_characters_where_they_are_not_spaced():
    assert units_of("Größe 12,5! नमस्ते 你好，Bob") == ["größe", "12,5", "नमस्ते", "你", "好", "bob"]
    assert spoken_words("Größe Søren Київ") == ["grosse", "søren", "киів"]
    assert [Language(code).spaces_words for code in ("de", "ko", "ja", "th")] == [1, 1, 0, 0]


def test_a_languages_voice_is_sought_where_piper_keeps_it():
    (folder,) = type(speech_models())(ROOT / "nowhere", DE).lacking("piper")
    assert piper_path(folder) == "de/de_DE/thorsten/medium/de_DE-thorsten-medium"


def test_whisper_hears_synthetic_spanish_with_its_accents(models):
    need_espeak()
    spanish = speech_models(ES)
    voice, recogniser = spanish.voice("espeak"), spanish.recogniser("whisper", Vocabulary((), ()))
    speech = resample(voice.samples("Buenos días, quiero una mesa para mañana."), voice.sample_rate)
    assert "para mañana" in top_text(transcribe(recogniser, speech))


def test_german_that_whisper_is_unsure_of_is_still_a_heard_turn(models):
    need_espeak()
    german = speech_models(DE)
    voice, recogniser = german.voice("espeak"), german.recogniser("whisper", Vocabulary((), ()))
    said = voice.samples("Bitte sagen Sie mir die Nummer noch einmal.")
    speech = resample(said, voice.sample_rate)
    assert transcribe(recogniser, speech)


def test_a_loop_of_whispers_is_one_word_and_a_repeated_digit_stays():
    assert _in_own_script("Mehr " + "hin, " * 30 + "null null") == "mehr hin null null"
