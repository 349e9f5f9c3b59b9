"""Matching ids to which a program has added something: aln/S01.bam, LFQ intensity S01, or PT.01 for PT-01."""

import re
from collections.abc import Sequence
from itertools import takewhile

_Words = tuple[str, ...]


def match_despite_affixes(ids: Sequence[str], others: Sequence[str]) -> list[int | None] | None:
    """Each id's place among `others`, or None for all unless the match is one to one.

    Ids are compared as runs of letters and of digits, so punctuation does not count and S1 is no part of S10. On one
    side only, they may have a folder, a beginning that all share, and an ending.
    """
    distinct_ids, distinct_others = (list(dict.fromkeys(filter(None, names))) for names in (ids, others))
    forward = _pairs(distinct_ids, distinct_others)
    backward = [(plain, longer) for longer, plain in _pairs(distinct_others, distinct_ids)]
    pairs = max(forward, backward, key=len)
    partners = dict(pairs)
    if not pairs or not len(pairs) == len(partners) == len(set(partners.values())):
        return None
    places = {name: at for at, name in enumerate(others)}
    return [places[partners[name]] if name in partners else None for name in ids]


def _pairs(longer: list[str], plain: list[str]) -> list[tuple[str, str]]:
    """Every (longer id, plain id that it holds), at the place after a shared beginning that gives the most."""
    by_words: dict[_Words, list[str]] = {}
    for name in plain:
        by_words.setdefault(_words(name), []).append(name)
    lengths = sorted({len(words) for words in by_words} - {0}, reverse=True)

    def held(words: _Words) -> list[str]:
        return next((by_words[words[:length]] for length in lengths if words[:length] in by_words and words), [])

    best: list[tuple[str, str]] = []
    for names in (longer, [re.split(r"[/\\]", name)[-1] for name in longer]):
        all_words = list(map(_words, names))
        shared = list(takewhile(lambda nth_words: len(set(nth_words)) == 1, zip(*all_words, strict=False)))
        for start in range(len(shared) + 1):
            pairs = [(name, one) for name, words in zip(longer, all_words, strict=True) for one in held(words[start:])]
            best = max(best, pairs, key=lambda found: len({one for _, one in found}))
    return best


def _words(name: str) -> _Words:
    return tuple(re.findall(r"\d+|[^\W\d_]+", name.casefold()))
