"""Read from one sentence whether it binds, and which names it bans.

A name counts only where the grammar is plain: "never call `eval`" bans `eval`, and "never bypass `outbox`" bans
nothing. A name that is missed costs a hint, and one that is wrong stops an edit.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from groundwire.memory.notes.clause import CODE_SPAN

_LONGEST_NAME = 60
_BANNED = (
    r"banned|forbidden|prohibited|disallowed|not (?:allowed|permitted)|off[- ]limits|ruled out"
    r"|запрещ\w+|заборон\w+|недопустим\w*"
)
_NEVER = (
    r"never|(?:must|shall|may|should) ?not|(?:must|should)n['’]t|(?:forbid|prohibit|disallow|ban)s?"
    r"|(?:under no circumstances|in no case|on no account)(?: (?:may|must|shall|should))?"
    r"|никогда|ніколи|нельзя|не (?:долж|повин|можна|следует|слід|использ|використов|импорт|імпорт|вызыва|виклика)\w*"
)
_CHINESE_NEVER = "禁止|严禁|不得|不要|不能|不允许|不可以|不应|不使用|不用|绝不|永不"
# These bind only at the opening of a sentence or of its part. Elsewhere they mostly describe.
_OPENING = (
    r"(?:^|(?<=[:;.,—] ))(?:we (?:will |shall )?)?(?:no(?! longer| one knows)|nothing|nobody|avoid|do not|don['’]t"
    r"|none of(?! `)|nowhere|stop(?= using))|we (?:will not|won['’]t|no longer|avoid|reject|rule out)|decided against"
)
# Most sentences bind nothing. A match of the five patterns below has one of these words, or a letter beyond ASCII.
_CUE = re.compile(
    r"[^a-z](?:no(?:t|ne|thing|body|where)?(?![a-z])|bans?(?![a-z])|off(?![a-z])|rule(?:d| out)|place of|ha(?:s|ve) to"
    r"|never|neither|forbid|prohibit|disallow|reject|required|rather|cannot|stop|instead|avoid|against|always"
    r"|banned|must|may|mandatory|shall|should|t(?<=n['’]t))"
)
_BEYOND_ASCII = re.compile(r"[^\W\x00-\x7f]")
_PROHIBITS = re.compile(rf"\b(?:{_NEVER}|{_BANNED})\b|{_CHINESE_NEVER}")
_DECLINES = re.compile(rf"(?:{_OPENING})\b")
_REQUIRES = re.compile(
    r"\b(?:must|shall|always|required|mandatory|(?:has|have) to|may only|only \S+ may"
    r"|долж[ен]\w*|обяза\w+|всегда|повин[ен]\w*|мус[ия]ть|завжди|обов['’ʼ]язково)\b|必须|应当|只能|务必|始终"
)
_TRIGGER = re.compile(
    r"(?!\B[a-z]|\s)(?:"  # This only saves time: nothing starts inside a word, or with a space.
    rf"\b(?:{_NEVER}|(?:{_BANNED})(?=:| to| [а-яіє`])|instead of|rather than|in place of|rejected|вместо|замість"
    rf"|(?:do|does|will) not|(?:do|does|wo)n['’]t|cannot)\b|(?:{_OPENING})\b|(?<=[,—] )not\b|(?<= and )no\b|\bneither\b"
    rf"|{_CHINESE_NEVER}|而不是|而非)",
    re.I,
)
_PASSIVE = re.compile(
    rf"\s(?:(?:is|are|was|were|remains?|stays?) (?:\w+ly |now |also |\w+ed (?:and|but) )?"
    rf"(?:{_BANNED}|rejected|(?:not|never) used)"
    r"|(?:must|shall|may|should|will|is|are) (?:not|never) (?:to )?(?:be (?:used|imported|called|added)|appear)"
    r"|(?:запрещ[её]н|заборонен|не использу[ею]тся|не використову[єю]ться)\w*(?=\s*(?:[.,;]|$| в | у )))|被禁止|已禁用",
    re.I,
)
_SCOPE_END = re.compile(
    r"[;(；，。—–]|[.:](?:\s|$)| - |, (?:and )?(?:use|prefer|write|call|we|it|they)\b"
    r"|\b(?:because|since|so|but|instead|except|unless|without|when|if|which|that|until|before|after|other than"
    r"|а|но|але|без|кроме|крім)\b",
    re.I,
)
_USE = re.compile(
    r"\b(?:(?:us(?:e|es|ing)|import(?:s|ing)?|call(?:s|ing)?|invokes?|adds?|introduces?|installs?|adopts?|writes?"
    r"|runs?|has|have|contains?|throws?|raises?|declares?)(?: (?:of|to|from))?"
    r"|(?:depends?|dependenc(?:y|ies)|rel(?:y|ies)) on|pulls? in|reach(?:es)? for|shells? out to"
    r"|(?:использ|використов|импорт|імпорт|вызыв|виклик)\w+)\b|使用|导入|调用|引入|依赖",
    re.I,
)
_OF_A_PACKAGE = ("us", "import", "depend", "reach", "pull", "install", "adopt")
_ENDS_IN_USE = re.compile(r"\b(?:uses?|imports?|calls?|depends? on|pulls? in) $", re.I)
_DEED = re.compile(r"(?:the )?(?:use of|using|importing|calling) ", re.I)
_CONTRASTS = ("not", "instead of", "rather than", "in place of")
_CHOICE = re.compile(r"\b(?:use|adopt|chose|choose) \S+ $", re.I)
# What follows "`eval` is banned:" may be what to do in its place.
_REMEDY = re.compile(r": (?:use|prefer|write|call|import)\b(?! of)")
_FILLER = re.compile(
    r"[\s:]*(?:(?:an?|the|any|raw|bare|plain|direct|new|either)\s+)*(?:(?:module|package|crate)\s+)?"
    r"(?:(?:python|node|(?:type|java)script|rust|java)(?:'s | (?=`)))?(?:(?:[\w-]+ ){1,2}(?:such as|like) )?",
    re.I,
)
# A code span, or a word that is spelled as a product is: Celery, jQuery, moment.js.
_NAME = re.compile(r"`\d+`|(?:[a-z]*[A-Z]|[a-z]+[.\d]\w)[A-Za-z\d+#]*(?:[.-][A-Za-z\d]+)*(?: [A-Z][A-Za-z\d]+)*")
_LAST_WORD = re.compile(r"[a-z][a-z\d_-]{2,}(?=\s*$|,| (?:in|for|or|anywhere|here|directly|at)\b)")
_NO_NAME = re.compile(r"It|[Tt]h(?:e[my]|is|ese|ose)|one|both|\w*(?:thing|where|ly)|ADR.*|I|MUST|[A-Z]+-\d+|e\.g|i\.e")
# A word that another noun follows only describes it, as "Jira" does in "Jira comments".
_DESCRIBES = re.compile(
    r"['’]s|-| (?!(?:in|on|for|or|and|nor|to|at|as|from|here|anywhere|directly|any|again|now|library|package|framework"
    r"|crate|module|dependency)\b)[a-z]"
)
_JOINT = re.compile(r"\s*(?:,\s*)?(?:(?:or|and|nor|или|и|або|чи|та)\s+)|\s*[,/、或和]\s*")
_OPTION_LABEL = re.compile(r"(?:(?:option|alternative|вариант|варіант|方案) ?\w{1,2}\b|\w[.)] )[\s.:：)—–-]*", re.I)
_OPTION_END = re.compile(r"[:：，。]|[.,;](?:\s|$)|\s[—–-]\s|\s(?:because|was|were|is|are|would|since)\s")
_OPTION_VERB = re.compile(r"(?:(?:use|using|adopt|add|keep|why not|an?|the|использовать|використати)\s+|使用)+", re.I)
_ACTION = re.compile(
    r"(?:do|wait|leave|make|let|run|store|bind|move|drop|remove|replace|extend|build|write|put|split|merge|allow|rely"
    r"|require|supersede|defer|accept|ignore|continue|create|send|copy|status quo|no|none|nothing|other|both)\b",
    re.I,
)
_MARKUP = re.compile(r"[\]*\[\"“”«»](?:(?<=\])\([^)]*\)|(?<!\]))")
_ASIDE = re.compile(r"\s*\([^)]*\)?")
_OPTION_JOINT = re.compile(r"\s*/\s*|\s(?:or|and|with|via|\+|или|або)\s")
_PLACE = re.compile(r"\s(?:in|on|for|to|from|as|of|inside|under|at|into|over|instead|rather|without)\s")


def prohibits(sentence: str) -> bool:
    """Whether it says "never", "must not", "banned" or the like."""
    return bool(_PROHIBITS.search(_prose(sentence)))


def declines(sentence: str) -> bool:
    """Whether it opens with "no", "do not" or the like, which binds only where a note is deciding."""
    return bool(_DECLINES.search(_prose(sentence)))


def requires(sentence: str) -> bool:
    return bool(_REQUIRES.search(_prose(sentence)))


def banned_names(sentence: str) -> tuple[str, ...]:
    """What the sentence tells its reader not to use. What it asks for in their place is left out."""
    if not _prose(sentence):
        return ()
    text, spans = _masked(sentence)
    found: list[str] = []
    for trigger in _TRIGGER.finditer(text):
        if trigger[0].lower() == "never" and text[: trigger.start()].endswith((" is ", " are ")):
            continue  # "The owner is never Alice" describes.
        word, before, rest = trigger[0].lower(), text[: trigger.start()], text[trigger.end() :]
        is_contrast = word in _CONTRASTS and bool(_CHOICE.search(before))
        if _REMEDY.match(rest) or (word == "neither" and not _ENDS_IN_USE.search(before)):
            continue
        scope = _SCOPE_END.split(rest.lstrip(": "), maxsplit=1)[0]
        names = _objects(scope, after_verb=is_contrast or bool(_USE.search(trigger[0])))
        found += [name for name in names if "`" in name or word != "not" or is_contrast]
    for passive in _PASSIVE.finditer(text):
        # In "ORMs (Peewee, Pony) are banned", the names may stand before the brackets or in them.
        subjects = _SCOPE_END.split(text[: passive.start()])
        for subject in subjects[-2 if subjects[-1].endswith(")") else -1 :]:
            found += _listed(_without(_DEED, subject.strip(") ")), lone=True)
    return _unmasked(found, spans)


def listed_names(item: str) -> tuple[str, ...]:
    """The names that open an item of a list of banned things."""
    text, spans = _masked(item)
    scope = _SCOPE_END.split(text, maxsplit=1)[0]
    return _unmasked(_objects(scope, after_verb=False) if _USE.match(scope) else _listed(scope, lone=True), spans)


def option_names(item: str) -> tuple[str, ...]:
    """The names in the heading of a rejected option: its code, its products, or all of a short phrase."""
    text, spans = _masked(item)
    head = _OPTION_END.split(_without(_OPTION_LABEL, text), maxsplit=1)[0]
    head, *places = _PLACE.split(_without(_OPTION_VERB, _ASIDE.sub("", head) if "(" in head else head), maxsplit=1)
    if _ACTION.match(head) or (places and places[0].startswith("`")):
        return ()
    found: list[str] = []
    for part in _OPTION_JOINT.split(head):
        if "`" in part:
            found += re.findall(r"`\d+`", part)
        elif len(part.split()) <= 3:
            found.append(part)
    return _unmasked(found, spans)


def _objects(scope: str, *, after_verb: bool) -> list[str]:
    names, verb = _listed(scope, lower=after_verb), _USE.search(scope)
    is_subject = verb and verb[0].endswith("s") and verb.start() and "`" in scope[verb.end() :]
    if names and not is_subject:  # In "no `Handler` calls `eval`", the first name is the subject.
        return names
    if not verb or len(scope[: verb.start()].split()) > 6:
        return []
    return _listed(scope[verb.end() :], lower=verb[0].lower().startswith(_OF_A_PACKAGE))


def _listed(text: str, *, lower: bool = False, lone: bool = False) -> list[str]:
    """The name that opens `text`, and those joined to it. `lower` also takes a plain word that stands alone.

    With `lone`, `text` opens a sentence, where a capital tells nothing: a word counts only if no other follows it.
    """
    found, position = list[str](), 0
    while True:
        position = filler.end() if (filler := _FILLER.match(text, position)) else position
        name = _NAME.match(text, position) or (_LAST_WORD.match(text, position) if lower or lone else None)
        if not name:
            return found
        joint = _JOINT.match(text, name.end())
        rest = text[name.end() :]
        is_modifier = "`" not in name[0] and (_DESCRIBES.match(rest) or (lone and rest.strip() and not joint))
        if not is_modifier and not rest.startswith(("'s", "’s")):
            found.append(name[0])
        if not joint:
            return found
        position = joint.end()


def _without(opening: re.Pattern[str], text: str) -> str:
    return text[found.end() :] if (found := opening.match(text)) else text


@lru_cache(maxsize=8)
def _prose(sentence: str) -> str:
    """Empty if nothing in it could bind."""
    text = (CODE_SPAN.sub("`0`", sentence) if "`" in sentence else sentence).replace("*", "").lower()
    return text if _CUE.search(f" {text}") or (not text.isascii() and _BEYOND_ASCII.search(text)) else ""


def _masked(sentence: str) -> tuple[str, list[str]]:
    """The sentence with a number in each code span and no emphasis or link targets, and what the spans held."""
    spans: list[str] = []

    def number(span: re.Match[str]) -> str:
        spans.append(span[1] or span[2])
        return f"`{len(spans) - 1}`"

    return _MARKUP.sub("", CODE_SPAN.sub(number, sentence) if "`" in sentence else sentence).strip(), spans


def _unmasked(names: Iterable[str], spans: list[str]) -> tuple[str, ...]:
    def spelled() -> Iterator[str]:
        for name in names:
            if name.startswith("`"):
                yield from spans[int(name.strip("`")) :][:1]
            elif not _NO_NAME.fullmatch(name):
                yield name

    kept = (name.strip() for name in spelled())
    return tuple(dict.fromkeys(name for name in kept if 1 < len(name) <= _LONGEST_NAME and re.search(r"[^\W\d]", name)))
