"""Text, and whatever times a recogniser gave, to cues in which every word has times."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from diarize.formats.writing_systems import is_word_break, space_between, split_words
from diarize.result import Cue, Word

_SENTENCE_END = re.compile(r"[.?!…。？！؟।][\"'”’»」』)）\]]*$")
_PAUSE = 1.0  # seconds; a longer one ends a sentence even without punctuation
_LONGEST_CUE = 7.0  # seconds, where words come without cues
_WINDOW = 1000  # words
_SURE_RUN = 8  # words; fewer in a row may agree by chance


class Heard(NamedTuple):
    """A word or a segment as the recogniser gave it."""

    text: str
    start: float | None = None
    end: float | None = None


def make_cue(start: float, end: float, text: str, words: Sequence[Heard] = ()) -> Cue:
    """The cue says `text` to the letter; `words` only tell where it breaks, and when."""
    text = text.strip()
    placed = _spelled_as(text, words) or _matched(text, words)
    return Cue(start, end, None, tuple(_with_times(placed, start, end)))


def joined_text(words: Sequence[Heard]) -> str:
    """Whisper's words bring their own spaces, and those of other recognisers do not."""
    texts = [word.text for word in words if word.text]
    if any(text[0].isspace() for text in texts):
        return "".join(texts)
    return "".join(space_between(before, text) + text for before, text in pairwise(["", *texts]))


def short_cues(words: Sequence[Word]) -> list[Cue]:
    """Cut a run of words into cues that a viewer can read."""
    groups = [[word] for word in words[:1]]
    for before, word in pairwise(words):
        is_full = word.end - groups[-1][0].start > _LONGEST_CUE
        if (is_full or is_sentence_break(before, word)) and is_word_break(before.text, word.text):
            groups.append([])
        groups[-1].append(word)
    return [Cue(*extent(group), None, tuple(group)) for group in groups]


def extent(words: Sequence[Word]) -> tuple[float, float]:
    return words[0].start, max(word.end for word in words)


def is_sentence_break(before: Word, word: Word) -> bool:
    return abs(word.start - before.end) > _PAUSE or bool(_SENTENCE_END.search(before.text))


def _spelled_as(text: str, words: Sequence[Heard]) -> list[Heard]:
    """The words with the text's own white space, or none if they do not spell it."""
    placed, place = [], 0
    for word in words:
        if not (letters := word.text.strip()):
            continue
        found = text.find(letters, place)
        if found < 0 or text[place:found].strip():
            return []
        end = found + len(letters)
        placed.append(Heard(text[place:end], word.start, word.end))
        place = end
    return placed if place == len(text) else []


def _matched(text: str, words: Sequence[Heard]) -> list[Heard]:
    """The words of a text that has been punctuated or corrected, with the times that still fit."""
    written = [Heard(word) for word in split_words(text)]
    spoken = [word._replace(text=part) for word in words for part in split_words(word.text)]
    for ours, theirs in _in_common(_bare(written), _bare(spoken)):
        written[ours] = spoken[theirs]._replace(text=written[ours].text)
    return written


def _in_common(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int]]:
    """The places of the words that both have. difflib is quadratic, so it gets windows."""
    here, there, size = 0, 0, _WINDOW
    while here < len(ours) and there < len(theirs):
        matcher = SequenceMatcher(None, ours[here : here + size], theirs[there : there + size])
        blocks = matcher.get_matching_blocks()  # the last is empty, and lies at both ends
        is_last = here + size >= len(ours) and there + size >= len(theirs)
        while not is_last and blocks and blocks[-1].size < _SURE_RUN:
            blocks.pop()
        for first, other, length in blocks:
            yield from ((here + first + step, there + other + step) for step in range(length))
        if blocks:
            here, there, size = here + first + length, there + other + length, _WINDOW
        else:
            size *= 2


def _bare(words: Sequence[Heard]) -> list[str]:
    return [re.sub(r"\W", "", word.text).casefold() for word in words]


def _with_times(words: list[Heard], start: float, end: float) -> Iterator[Word]:
    """Words without times share out the time between their neighbours, by their length."""
    runs = [list(run) for _, run in groupby(words, lambda word: word.start is None)]
    for run, following in pairwise([*runs, [Heard("", end)]]):
        if run[0].start is not None:
            for text, first, last in run:
                start = max(first or 0.0, last or 0.0)
                yield Word(first or 0.0, start, text)
            continue
        room = max((following[0].start or 0.0) - start, 0.0)
        letters = list(accumulate((len(word.text) for word in run), initial=0))
        times = [round(start + room * count / letters[-1], 3) for count in letters]
        for word, (first, last) in zip(run, pairwise(times), strict=True):
            yield Word(first, last, word.text, estimated=True)
