"""What depends on a table's language: which one it is, its stems and its stop words."""

from collections.abc import Sequence

import Stemmer

from sortwell.errors import SortwellError, choices
from sortwell.features.words import normalise

_SAMPLE_ROWS, _SAMPLE_LETTERS = 100, 200

# The published stop lists hold these, but "not happy" must stay apart from "happy". `t` and `n` are what is left of
# "don't" and "n'est" once the apostrophe has cut them.
_NEGATIONS = """
    no not nor never none nothing nobody nowhere neither without cannot t dont doesnt didnt isnt wasnt arent
    werent cant couldnt wont wouldnt shouldnt hasnt havent hadnt nicht nichts nie niemals nein kein keine keinem
    keinen keiner keines ohne weder n ne pas non jamais rien aucun aucune sans ni nunca nada nadie jamás ningún
    ninguna ninguno sin tampoco não nem nenhum nenhuma sem mai niente nulla nessuno nessuna senza né niet geen
    nooit niets nee zonder inte ej icke aldrig ingen inget inga utan ikke ikkje aldri intet uden uten ei en et
    eivät emme ette ilman mitte pole ilma nigdy nic bez żaden żadna není nikdy nije nema sem soha nélkül nu
    niciodată fără değil yok hiç tidak bukan tak belum jangan tanpa nav nėra be sense res cap ez ní gan không
    chưa hindi hapana не нет ни ні без никогда ничего няма δεν δε μη μην όχι χωρίς لا لم لن ليس غير بدون نه نیست
    לא אין בלי नहीं न मत बिना না 不 没 沒 无 無 未 非 别 안 못 ไม่
"""


def detect(columns: Sequence[Sequence[str]]) -> str:
    """The ISO 639 code of the language of these columns of text, taken together."""
    from sortwell.features.identifier import language_of

    sample = sorted(text[:_SAMPLE_LETTERS] for texts in columns for text in texts[:: len(texts) // _SAMPLE_ROWS + 1])
    return language_of(" ".join(sample).lower())


def has_stemmer(language: str) -> bool:
    try:
        Stemmer.Stemmer(language)
    except KeyError:
        return False
    return True


def check(language: str) -> None:
    """Refuse a language for which there are neither stems nor stop words."""
    if not has_stemmer(language):
        import stopwordsiso

        if not stopwordsiso.has_lang(language):
            known = choices(language, sorted(stopwordsiso.langs()), most=100)
            raise SortwellError(f"--language takes a two-letter code, and {language!r} is not one it knows. {known}")


def stems(words: list[str], language: str | None) -> list[str]:
    # A stemmer must not be shared between threads, and its cache only slows a list of distinct words.
    return Stemmer.Stemmer(language, 0).stemWords(words) if language else words


def stop_words(language: str) -> list[str]:
    import stopwordsiso

    return sorted({normalise(word) for word in stopwordsiso.stopwords(language)} - set(normalise(_NEGATIONS).split()))
