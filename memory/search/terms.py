"""Turn text into the terms that are indexed and searched for.

A term holds only letters and digits, so it is safe inside a quoted FTS5 query.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

from Stemmer import Stemmer

LONGEST_WORD = 80
_CHUNKS_REMEMBERED = 200_000

# Kana, Han and Hangul, which are written without spaces or glue their particles on.
_UNSPACED = (("\u3040", "\u30ff"), ("\u3400", "\u9fff"), ("\uac00", "\ud7af"), ("\U00020000", "\U000323af"))
_WORD = re.compile(r"\w+(?:'\w+)*(?:(?:\+\+|#)(?!\w))?")
_ASCII_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z']+\d*|\d+")
_LANGUAGE_MARKS = (("++", "plusplus"), ("#", "sharp"))

_SHORTEST_STEM = 3
_LETTERS = str.maketrans("ыіїйёэєґ", "ииииееег", "'ъь")
# Ukrainian softens a stem's last consonant before -і: черга, черзі; помилка, помилці.
_SOFTENED = re.compile(r"(?<=[бвджзлмнпрстчш])(зі|ці)$")
_HARDENED = {"зі": "г", "ці": "к"}
_ENDING = re.compile(r"(?:[аеиоуя]м|[аия]х|[ео]го|[еио]в|ся|[аеиуюя]т|[аеиоуюя])$")

_ENGLISH = """
a about above after again against all also am an and any are aren't as at be because been before being below between
both but by can can't cannot could couldn't did didn't do does doesn't doing don't down during each either else etc few
for from further had has hasn't have haven't having he her here hers him his how i i'd i'll i'm i've if in into is isn't
it it's its itself just let's may me might more most must my neither no nor not now of off on once only onto or other
our ours out over own same shall she should shouldn't so some such than that that's the their theirs them then there
there's these they this those through thus to too under until up upon us very via was wasn't we we'd we'll we're we've
were weren't what what's when where whether which while who whom whose why will with within without won't would
wouldn't yet you you're your yours
"""
_RUSSIAN = """
а без бы был была были было быть в вам вас ваш во вот все всё вы где да для до его ее её если есть еще ещё же за зачем
и из или им их к как какая какие каким какое какой какую ко когда кто ли либо мне мой мы на над надо нам нас наш наша
наши не него нет ни них но ну нужно о об он она они оно от по под после почему при про с со так также там те тем то
того тоже только том тот тут ты у уже чем через что чтобы эта эти это этого этой этом этот эту я
"""
_UKRAINIAN = """
або але б би був була були було бути ви від він вона вони воно вже де є ж з зі і із її їх й його коли ми мені навіщо
ні під після також те теж ти тільки треба хто це цей ці цього ця цю чи чому ще що щоб як яка яке який які якщо яку
"""
_CHINESE = """
的 了 吗 呢 吧 啊 是 在 和 与 我 你 我们 你们 他们 什么 怎么 怎样 如何 为什 哪个 哪些 这个 那个 这些 那些 一个 一下
应该 可以 是否 还是 或者 以及 因为 所以 但是 如果
"""
STOPWORDS = frozenset(f"{_ENGLISH} {_RUSSIAN} {_UKRAINIAN} {_CHINESE}".split())

# These can be a subject (the Go language, a `continue` statement), so they are indexed and can be searched for.
# They only never count as a reason to interrupt a conversation with a note.
SMALL_TALK = """
agreed ahead alright awesome bye carry continue cool done exactly fine get go going good got great hello hey hi keep
know let lgtm like look make need next nice ok okay perfect please proceed right say see sense sorry sound step sure
tell thank thing think try use want way well work yeah yep yes
спасибо пожалуйста привет хорошо отлично ладно понятно давай дальше продолжай продолжим верно согласен
дякую будь ласка привіт добре чудово гаразд зрозуміло далі продовжуй згоден
谢谢 你好 好的 继续 明白 不错 请 好
"""


class _Chunks(dict[str, str]):
    """The terms of each run of text between spaces, each with a space after it. Indexing is mostly this lookup."""

    def __missing__(self, chunk: str) -> str:
        found = "".join([f"{term} " for word in words(chunk) for term in word_terms(word)])
        if len(self) >= _CHUNKS_REMEMBERED:
            self.clear()
        if len(chunk) <= LONGEST_WORD:
            self[chunk] = found
        return found


_CHUNKS = _Chunks()


def terms(text: str) -> list[str]:
    """Stems in order, without stopwords. An identifier gives its parts and then the whole; Chinese gives bigrams."""
    return term_string(text).split()


def term_string(text: str) -> str:
    """The same as `terms`, as one string with a space after each."""
    return "".join(map(_CHUNKS.__getitem__, text.split()))


def words(text: str) -> list[str]:
    """The words as written, stopwords included."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text = text.replace("’", "'").replace("ʼ", "'").replace("\u0301", "").replace("\u00ad", "")
    return _WORD.findall(text)


def word_terms(word: str) -> tuple[str, ...]:
    """The terms of one item of `words`."""
    if word.isascii():
        return _spaced_terms(word)
    found: list[str] = []
    for run in _script_runs(word):
        found += _bigrams(run) if is_unspaced(run) else _spaced_terms(run)
    return tuple(found)


def is_unspaced(term: str) -> bool:
    """Whether a term is of a script whose words the tokenizer cannot tell apart."""
    return term >= _UNSPACED[0][0] and any(first <= term[0] <= last for first, last in _UNSPACED)


@cache
def small_talk() -> frozenset[str]:
    return frozenset(terms(SMALL_TALK))


def _script_runs(word: str) -> list[str]:
    edges = [place for place in range(1, len(word)) if is_unspaced(word[place - 1]) != is_unspaced(word[place])]
    return [word[start:end] for start, end in pairwise([0, *edges, len(word)])]


def _bigrams(run: str) -> list[str]:
    grams = [first + second for first, second in pairwise(run)] or [run]
    return [gram for gram in grams if gram.isalnum() and gram not in STOPWORDS]


def _spaced_terms(word: str) -> tuple[str, ...]:
    if len(word) > LONGEST_WORD or word.casefold() in STOPWORDS:
        return ()
    if word.isascii() and word.isalpha() and word[1:].islower():
        return (_stem(word),)
    for mark, name in _LANGUAGE_MARKS:
        if word.endswith(mark):
            word = word.removesuffix(mark) + (name if len(word) == len(mark) + 1 else "")
            word = word.lower() if word.endswith(name) else word
    parts = _ASCII_PART.findall(word) if word.isascii() else [part for part in word.split("_") if part]
    stems = [_stem(part) for part in parts if part.casefold() not in STOPWORDS]
    if len(parts) > 1:
        stems.append(_stem("".join(parts)))
    return tuple(stem for stem in stems if stem)


@lru_cache(maxsize=50_000)
def _stem(part: str) -> str:
    if part.isdecimal():
        return part.lstrip("0") or "0"
    if part.endswith("s") and part[:-1].isupper() and len(part) > 2:  # APIs, PRs
        part = part[:-1]
    part = part.casefold()
    if "\u0400" <= part[:1] <= "\u04ff":
        stem = stem_cyrillic(part)
    else:
        unaccented = part if part.isascii() else "".join(filter(str.isalnum, unicodedata.normalize("NFKD", part)))
        # A stemmer must not be shared between threads, and making one is cheap.
        stem = Stemmer("english", 0).stemWord(unaccented)
    return stem if stem.isalnum() else "".join(filter(str.isalnum, stem))


# One stemmer serves Russian and Ukrainian, since a short query rarely shows which of the two it is in.
def stem_cyrillic(word: str) -> str:
    """The same stem for the regular forms of a lower-case word. It need not be a real root."""
    word = _SOFTENED.sub(lambda match: _HARDENED[match[0]], word).translate(_LETTERS)
    # Endings come off until none is left, as a bare stem may itself look inflected: систем, система.
    while ending := _ENDING.search(word, _SHORTEST_STEM):
        word = word[: ending.start()]
    if len(word) > _SHORTEST_STEM + 1 and word.endswith(("ок", "ек")):  # a fleeting vowel: ошибок, ошибка
        word = word[:-2] + "к"
    return word.removesuffix("н") if word.endswith("нн") else word
