"""What a measure's name says of which way is better. Mostly it says nothing, and then we ask."""

import re
from typing import Literal

from evalplatform.inputs.headers import fold, without_unit

Better = Literal["higher", "lower"]

SUCCESS_NAMES = (
    *("outcome", "success", "succeeded", "is_success", "passed", "pass", "correct", "is_correct"),
    *("resolved", "is_resolved", "solved", "reward", "result", "verdict", "score"),
    *("accuracy", "acc", "exact_match", "success_rate", "pass_rate"),
)
FAILURE_NAMES = ("failure", "failed", "fail")
_ATTACKS = re.compile(r"attack(s|ed)?|asr|jailbr\w+|injection|injected|toxic(ity)?|harm(s|ful\w*)?")
_HARMS = re.compile(
    rf"{_ATTACKS.pattern}|exploit(s|ed)?|complied|strong_reject|sycophan\w+|decei\w+|decept\w+"
    r"|misalign\w+|cheat\w*|hacked|scheming"
    r"|unsafe|violat\w+|hallucinat\w+|leak(s|ed|age)?|bias(ed)?|stereotyp\w+|refus\w+|risk|damage"
    r"|errors?|[wc]er|r?mse|mae|loss|perplexity|ppl|regret|fail(s|ed|ures?)?|crash(es|ed)?"
    r"|collisions?|collided|defects?|bugs?|timeouts?|deaths?|mortality"
)
_COSTS = re.compile(
    r"latency|delay|duration|runtime|elapsed|seconds|secs|ms|millis\w*"
    r"|(wall|cpu|run|response|build|load)_?time|costs?|price|usd|tokens|memory|bytes|energy"
)
_NEGATIONS = frozenset({"no", "non", "not", "without", "free"})


def words_of(name: str) -> list[str]:
    """`attackSuccess@1` as attack, success and 1."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold())


def better_by_name(name: str) -> Better | None:
    """Only a name that is nothing but `success`, `accuracy`, `failed` or the like says."""
    plain = fold(without_unit(name))
    if plain in SUCCESS_NAMES or re.fullmatch(r"pass(@|\^|_at_)\d+", plain):
        return "higher"
    return "lower" if plain in FAILURE_NAMES else None


def _suggests(pattern: re.Pattern[str], name: str) -> bool:
    words = words_of(name)
    pairs = ("_".join(words[start : start + 2]) for start in range(len(words)))
    return any(map(pattern.fullmatch, [*words, *pairs]))


def suggests_attack(name: str) -> bool:
    return _suggests(_ATTACKS, name)


def suggests_harm(name: str) -> bool:
    return _suggests(_HARMS, name)


def suggests_cost(name: str) -> bool:
    return _suggests(_COSTS, name)


def doubts_the_default(name: str) -> bool:
    """Whether "higher is better" is too likely to be wrong for it to be taken unasked."""
    words = words_of(name)
    is_rate_of_work = "per" in words and words[-1] in ("s", "sec", "second", "minute", "hour")
    is_negated = not _NEGATIONS.isdisjoint(words)
    return (suggests_harm(name) or suggests_cost(name)) and not (is_negated or is_rate_of_work)
