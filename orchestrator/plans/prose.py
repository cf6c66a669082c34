"""What the English of another tool's task asks for: which kind of work, in which files, and whether of a person.

A wrong demand would stop a sound plan, so a text that is in doubt demands nothing.
"""

import re
from collections.abc import Sequence
from typing import Literal

Act = Literal[
    # It starts with a word such as "Add" or "Implement", and needs a test.
    "feature",
    # It starts with a word such as "Fix", and needs a test.
    "fix",
    # It starts with a word such as "Refactor" or "Rename".
    "refactor",
    # It is about documentation, or names only documents.
    "docs",
    # It starts with a word such as "Verify", "Run" or "Review", or is a checkpoint.
    "check",
    # It only writes tests. If they must fail, or come before all the code, they join the stage that makes them pass.
    "test",
    # It is the run's own job, such as "Commit", and joins the stage before.
    "step",
    # It starts with a word such as "Update", or is about set-up or types, so no test is demanded.
    "change",
    # It was not understood, and demands no test.
    "",
]


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{pattern})(?![\w-])", re.IGNORECASE)


_LABEL = re.compile(
    r"^(?:[^\w`(.\[]+|\[(?:P|US\d+|AI-Review|High|Med\w*|Low)\]|T\d{3,}\w?\b|\d+[a-z]?(?:\.\d+)*\b[.):]?"
    r"|(?i:(?:sub)?task|step|phase|stage|part) (?:\d[\w.]*|[A-Z]\b)[.:]?)*"
)
_CODE = "py|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|rb|php|cs|swift|dart|exs?|c|cc|cpp|scala"
_OTHER = "mdx?|rst|txt|json|ya?ml|toml|ini|cfg|xml|html|s?css|sql|sh|proto|prisma|graphql|h|hpp|tf"
_PATH = re.compile(
    rf"(?<![^\s`\"'*])(?:\./)?(?P<path>(?:(?:[\w.@\[\]-]+|\(\w+\))/)*[\w.\[\]-]+\.(?:{_CODE}|{_OTHER}))"
    r"(?=$|[\s`\"',;:*]|\.(?!\w))"
)
_IS_CODE = re.compile(rf"(?<!\.d)(?<!\.config)(?<!\.stories)(?<!__init__)(?<!\btypes)\.(?:{_CODE})$")
_IS_TEST = re.compile(r"(?:^|/)(?:tests?|__tests__|e2e|spec)/|(?:^|/)(?:test_|conftest)|[._-](?:test|spec)\.|Tests?\.")
_PLACEHOLDER = re.compile(r"X{3}|x{3}|YYYY|N{3}|\.\.|(?i:timestamp|path/to|\[\w+\][._-])|^[@\[]")
_EDITS = "create|add|write|implement|update|modify|edit|extend|rewrite"
_LEADS_TO_FILE = re.compile(
    rf"(?:^(?:{_EDITS}|test|new|files?)(?: (?:an?|the|new|files?|module))*:?|(?P<place>(?<![\w-])(?:in|at|to|into)))$",
    re.IGNORECASE,
)
_ASIDE = _words(
    r"e\.g|i\.e|like|such as|see|per|following|similar|match\w*|mirror\w*|based on|same|patterns?|as|from|or|not?|never"
    r"|\w+ed (?:in|at|to)|that|which|when|so|references?|links?|points?|saves?|writes|outputs?|results?"
)
_CONDITION = _words(
    r"if (?:\w+ ){0,3}(?:needed|necessary|required|applicable|any|missing|present|exists?)|as needed|optional(?:ly)?"
    r"|^if|^(?:fix|address|resolve) (?:any|all)|^consider"
)
_PERSON = re.compile(
    r"[(\[](?:manual(?:ly| step| task| \w+ required)?|human|person|by hand|(?:user|human) action|owner"
    r"|maintainer(?:-gated)?)(?:[)\]]|\s?[:,—-] )"
    r"|^(?:manual|human|user action)(?: step| task)?\s?(?::|[—-] )|^manually\b"
    r"|^(?:(?:run|do|perform|conduct|final|re-run) (?:an? |the )?)*manual(?:[ /]\w+)? "
    r"(?:verif|test|qa\b|smoke|check|validat|review)"
    r"|^(?:test|verify|check|confirm|validate|walk|smoke)\b.*\b(?:manually|by hand)\b"
    r"|^(?:get|obtain|request|await|wait for)\b.{0,40}\b(?:approval|sign-?off)\b(?! \w+(?:point|flow))"
    r"|^(?:deploy|release|publish|roll out)\b.{0,30}\bto (?:prod|staging|npm|pypi)"
    r"|^(?:open|create|submit|merge) (?:an? |the )?(?:PR|pull request)(?:$|[.,]| (?:to|against|for|with|and)\b)"
    r"|^archive (?:the|this) change|^sync\b.{0,40}\bdelta specs?\b"
    r"|^(?:execute|start) (?:the )?(?:rollout|deployment)$"
    r"|^push (?:the )?(?:branch|changes|to (?:origin|remote|github|main))",
    re.IGNORECASE,
)
NO_WORK = "Commit"  # stands in for any task that is the run's own job
_STEP = _words(
    r"^(?:(?:final|git|stage and) )?commit"
    r"(?=$|[.:(]| (?:and|all|any|the (?:change|work|fix)\w*|changes|it|everything|with)\b)"
    r"|^(?:create|check ?out|switch to) (?:an? |the )?(?:new |feature |git )*(?:branch|worktree)(?=$|[.:]| [`(]| from)"
    r"|^(?:update|mark|tick) (?:(?:[\w-]+ ){0,3}(?:status|progress|complete|done) in )?`?tasks\.md"
)
_RUN = _words(r"^(?:re-?)?run (?:it|them|(?:the |all )*tests?)(?=$|\.$| (?:to|and) (?:see|verify|confirm|make sure))")
_CHECK = _words(
    r"^(?:verify|confirm|(?:re-?)?run|execute|review|audit|inspect|investigate|research|read|identify|measure|smoke"
    r"|smoke-test|spot-check|double-check|analy[sz]e|examine|explore|understand|locate|reproduce|walk|grep|make sure)"
    r"|^(?:rebase|sweep|baseline|record (?:the )?baseline|(?:design|discovery|investigation)(?: phase)?$)"
    r"|^(?:final )?checkpoint(?=$|\s*[-–—:(\d])"
)
_PASSES = re.compile(r"\b(?:pass(?:es|ing)?|succeeds|green|clean)\W*$|^`(?:npm|pnpm|yarn|make|cargo|go|uv|pytest)\b")
_CHECK_IN_OTHER_WORDS = re.compile(r"\bverifica[cçz]|\bvérifi|検証|動作確認|验证|驗證|검증|проверк", re.IGNORECASE)
_CHECK_OR_CHANGE = _words(r"^(?:validate|check|ensure|test)")
_CHECK_TITLE = re.compile(
    r"(?=.*(?:verif|validation|qa|testing|check|gates?\b|smoke|review|sweep|test run))"
    r"(?:(?:final|full|automated|manual|build|lint|quality|code|integration|end-to-end|e2e|regression|visual|and|tests?"
    r"|smoke|verification|validation|qa|testing|checks?|gates?|review|checklist|security|(?:pre|post)-deployment"
    r"|run|static|consistency|sweep|evidence|polish|cleanup|acceptance)\b\W*)+",
    re.IGNORECASE,
)
_MUST_FAIL = _words(r"tests?[ -]first|(?:must|should|to) fail|failing(?: \w+){0,2} tests?|TDD|red(?: phase|$|(?=\)))")
_SEES_FAILURE = _words(r"(?:confirm|expect|verify|see|watch)(?: (?!no)\w+){0,3} fail(?:s|ure)?|^run (?:the )?failing")
_TESTS = _words(r"tests?|testing|coverage|test-first")
_DOCS = _words(r"^document|docs?|documentation|readme|changelog|docstrings?|jsdoc|release notes|guide")
_REFACTOR = _words(r"^(?:refactor\w*|rename|extract|simplify|clean ?up|consolidate|reorgani[sz]e|deduplicate)")
_FIX = _words(r"^(?:fix|bugfix|repair|correct)")
_CHANGE = _words(
    r"^(?:update|modify|change|edit|move|copy|remove|delete|drop|replace|migrate|convert|port|split|set ?up|configure"
    r"|initiali[sz]e|install|scaffold|bump|upgrade|define|declare|import|(?:re-)?export|optimi[sz]e|polish|style|keep)"
)
_FEATURE = _words(
    r"^(?:implement|add|create|build|write|develop|support|extend|expose|handle|integrate|wire|introduce|enforce"
    r"|reject|return|compute|calculate|allow|prevent|emit|parse)"
)
_NO_BEHAVIOUR = _words(
    r"types?|typings?|interfaces?|dtos?|enums?|constants?|exceptions?|schemas?|migrations?|config\w*|env\w*"
    r"|dependenc\w+|packages?|director\w+|folders?|structure|scaffold\w*|skeleton|stubs?|placeholders?|comments?|css"
    r"|styl\w+|icons?|assets?|imports?|exports|fixtures?|mocks?|scripts?|ci|lint\w*|typos?|formatting|warnings"
    r"|animations?|responsive|makefile|gitignore|stories|(?<!user )story|changeset|logging|templates?"
    r"|translations?|indexes"
)
_GROUNDWORK = _words(
    r"set ?up|scaffold\w*|polish|clean ?up|dependencies|configur\w+|initiali[sz]e|preparation"
    r"|^(?:install|download|export)|deployment|rollout|optimi[sz](?:e|ations?)|^create \S+ project$"
    r"|^prerequisites|(?:types|interfaces|dtos)(?=$| for)"
)
_PLACE = re.compile(r"files?:", re.IGNORECASE)
_LISTS_FILES = re.compile(rf"(?:{_EDITS}|files?):", re.IGNORECASE)
_REWRITES = _words(r"^(?:update|rewrite|adjust|adapt|fix|migrate|remove|delete|replace)")
_ONLY_ADDS = _words(r"add(?:s|ing)?|(?:new|more|additional)(?: \w+)? (?:tests?|cases?)|cover(?:s|ing|age)?|include")
_EXPECTATIONS = _words(r"tests?|cases?|assert\w*|expect\w*|snapshots?|specs?")


def bare(text: str) -> str:
    """Without its number, its tags, its emphasis and the criteria that it cites."""
    return _LABEL.sub("", re.sub(r"\*\*|\(AC\b[^()]*\)", "", text)).strip()


def is_test(path: str) -> bool:
    return bool(_IS_TEST.search(path))


def is_product(path: str) -> bool:
    return bool(_IS_CODE.search(path)) and not is_test(path)


def is_for_a_person(text: str) -> bool:
    return bool(_PERSON.search(re.sub(r"`[^`]*`", "code", bare(text))))


def is_mere_step(text: str) -> bool:
    return bool(_STEP.match(bare(text)) or _RUN.match(bare(text)))


def is_order(text: str) -> bool:
    text = bare(text)
    return bool(re.match(rf"(?:{_EDITS})\b|(?:test|files?):", text, re.IGNORECASE) or _REWRITES.match(text))


def builds_nothing(heading: str) -> bool:
    """What stands under such a heading is no feature, though it may start with "Add" or "Create"."""
    return act_of(heading) in ("docs", "step") or is_for_a_person(heading)


def is_groundwork(title: str) -> bool:
    return bool(_GROUNDWORK.search(bare(title)))


def only_edits(text: str) -> bool:
    return bool(re.match(r"(?:update|modify|edit|extend|rewrite)\b", bare(text), re.IGNORECASE))


def must_fail(text: str) -> bool:
    return bool(_MUST_FAIL.search(bare(text)))


def files_of(text: str) -> list[str]:
    """The files in which a task's first sentence asks for work. One that it only mentions need not exist."""
    text = bare(text)
    if _CONDITION.search(text) or _CHECK.match(text):
        return []
    text = re.split(r"(?<!\.[ge])[.;] | [—–] ", re.sub(r"(?<!\S)\([^()]*\)(?!/)", "", text))[0]
    found: list[str] = []
    end = 0
    for match in _PATH.finditer(text):
        path, before = match["path"], text[end : match.start()].rstrip("`\"'* ").lstrip("`\"'*")
        lead = _LEADS_TO_FILE.search(before)
        listed = found and re.fullmatch(r",?(?: and)?", before)
        if not listed and (found or not lead or _ASIDE.search(re.sub(r"`[^`]*`", "", before))):
            break
        # `Node.js` is no file, and `in config.json` may be one that the program reads or writes as it runs.
        is_name = "/" in path or not re.fullmatch(r"[A-Z]\w*\.js|(?:vue|node|next|chart|three|d3)\.js", path)
        is_data = lead and lead["place"] and re.search(r"\.(?:json|ya?ml|toml|txt|xml|ini|cfg|md)$", path)
        if _PLACEHOLDER.search(path) or re.match(r"[`\"']? or\b", text[match.end() :]) or not is_name:
            break
        if is_data and not re.match(r"(?:docs?|src)/|README|CHANGELOG", path):
            break
        found.append(path)
        end = match.end()
    return found


def tests_to_rewrite(text: str) -> list[str]:
    """The files whose tests a task says, by name, to alter. Adding a test or mending an import needs no permission."""
    text = bare(text)
    what = re.sub(r"\b(?:the|file|existing)\b", "", _PATH.split(text)[0].partition(" ")[2])
    is_about_tests = _EXPECTATIONS.search(what) or not re.search(r"\w", what)
    if not (_REWRITES.match(text) and is_about_tests) or _ONLY_ADDS.search(_PATH.sub("", text)):
        return []
    named = files_of(re.sub(r"^\w+", "Update", text))
    return [path for path in named if is_test(path) and _IS_CODE.search(path)]


def act_of(text: str) -> Act:
    files, text = files_of(text), bare(text)
    # What is to be made, without where, what for, or the names in code.
    subject = re.split(r"\s(?:in|for|to|with|that|at|so|using|from|on|of|when)\s|[(—–]|(?<=\w{7}): ", text)[0]
    subject = _PATH.sub("", re.sub(r"`[^`]*`", "", subject))
    in_product = any(map(is_product, files))
    rules: Sequence[tuple[object, Act]] = (
        (_STEP.match(text), "step"),
        (_CHECK.match(text) or _CHECK_TITLE.fullmatch(text) or _CONDITION.search(subject), "check"),
        (_PASSES.search(text) and not re.match(rf"(?i)(?:{_EDITS}|make|fix)\b", text), "check"),
        (files and all(map(is_test, files)), "test"),
        (_CHECK_OR_CHANGE.match(text), "change" if in_product else "check"),
        (_TESTS.search(subject) and not in_product, "test"),
        (all(re.search(r"\.(?:mdx?|rst)$", path) for path in files) if files else _DOCS.search(subject), "docs"),
        (_REFACTOR.match(text), "refactor"),
        (_CHANGE.match(text) or _PLACE.match(text) or (files and not in_product), "change"),
        (_NO_BEHAVIOUR.search(subject) or _DOCS.search(subject) or _CONDITION.search(text), "change"),
        (_FIX.match(text), "fix"),
        (_FEATURE.match(text) or (in_product and text.isascii()), "feature"),
    )
    return next((act for applies, act in rules if applies), "")


def _is_test_driven(tasks: Sequence[str]) -> bool:
    """It writes tests, sees them fail and then changes the product, so the plan itself promises the proof."""
    acts = [act_of(task) for task in tasks]
    fails = any(
        (act == "test" and must_fail(task))
        or (act == "check" and _TESTS.search(task) and _SEES_FAILURE.search(bare(task)))
        for task, act in zip(tasks, acts, strict=True)
    )
    return fails and "test" in acts and any(is_product(path) for task in tasks for path in files_of(task))


def _outvote(title: str, tasks: Sequence[str]) -> bool:
    """A title that gives no order only names a topic, such as `Stock checks`. Most of its tasks then say the kind."""
    title = bare(title)
    if any(verb.match(title) for verb in (_CHECK, _CHECK_OR_CHANGE, _CHANGE, _FEATURE, _FIX)):
        return False
    if is_groundwork(title) and not _is_story(title):
        return False
    acts = [act_of(task) for task in tasks if not _LISTS_FILES.match(bare(task))]
    return acts.count("feature") > max(1, len(acts) / 2)


def _is_story(title: str) -> bool:
    return bare(title).lower().startswith("user story")


def kind_of_work(title: str, tasks: Sequence[str]) -> str:
    """The kind of a stage with this title, whose open tasks are these. "" asks for a change, and for no proof."""
    headline, acts = act_of(title), {act_of(task) for task in tasks} - {"step"}
    orders = [task for task in tasks if not bare(task).startswith("Test:")]  # which may name a test to be run
    named = {act_of(task) for task in orders if files_of(task)}
    written = {act_of(task) for task in orders if is_order(task)} & {"test", "docs"}
    headline = "check" if not headline and _CHECK_IN_OTHER_WORDS.search(title) else headline
    if acts <= {"check"} and (tasks or headline in ("check", "step")):
        return "check"
    if headline not in ("refactor", "docs") and _is_test_driven(orders):
        return "fix" if headline == "fix" or ("fix" in acts and "feature" not in acts) else "feature"
    if headline in ("check", "change", "") and _outvote(title, orders):
        return "feature"
    if headline == "check" and not named & {"feature", "fix"}:
        return "" if written or named - {"check"} else "check"
    if headline in ("refactor", "docs") and "feature" not in named:
        return headline
    # A list of files says where the work is, and not what it is, so it cannot contradict the title.
    builds = any(act_of(task) == "feature" and files_of(task) and not _LISTS_FILES.match(bare(task)) for task in orders)
    is_inert = headline == "change" and _NO_BEHAVIOUR.search(bare(title)) and not builds
    if headline == "refactor" or (headline == "test" and not must_fail(title)) or is_inert or is_groundwork(title):
        return ""
    if "fix" in acts or ("feature" in acts and headline == "fix"):
        return "feature" if "feature" in acts and headline != "fix" else "fix"
    # As with any task, a title that is not understood is a feature if its place is in the product.
    places = [path for task in orders if _PLACE.match(bare(task)) for path in files_of(task)]
    is_placed = not headline and title.isascii() and any(map(is_product, places))
    if "feature" in acts or is_placed or (_is_story(title) and {"change", "test"} <= acts):
        return "feature"
    return next((kind for kind in ("docs", "refactor") if acts - {"check"} == {kind}), "")
