"""Words that say nothing about a subject."""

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
