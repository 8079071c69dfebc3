"""Says how much of each block of a page is in the text that the page should give."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import itemgetter

# So many words in a row are taken to be the same passage.
RUN = 3
# How many places are tried for a run of words that the page has many times.
PLACES = 24


def shares(blocks: Sequence[list[str]], wanted: list[str]) -> list[float]:
    """Each wanted word is found once at most, so a passage that the page repeats counts once."""
    page = [word for block in blocks for word in block]
    is_found, missing = match_passages(page, wanted)
    spans, start = [], 0
    for block in blocks:
        spans.append(range(start, start + len(block)))
        start += len(block)
    found = [sum(is_found[span.start : span.stop]) for span in spans]

    # A short block, such as a price, matches no passage if its neighbours differ. It is taken if
    # all its words are still missing, and those nearest to a passage go first.
    for index in sorted(range(len(blocks)), key=distances(found).__getitem__):
        rest = Counter(page[at] for at in spans[index] if not is_found[at])
        if all(missing[word] >= count for word, count in rest.items()):
            missing.subtract(rest)
            found[index] = len(blocks[index])
    return [count / max(len(block), 1) for count, block in zip(found, blocks, strict=True)]


def match_passages(page: list[str], wanted: list[str]) -> tuple[list[bool], Counter[str]]:
    """Which words of the page are in a wanted passage, and the wanted words that are in none."""
    places = defaultdict(list)
    for at, run in enumerate(zip(*(page[skip:] for skip in range(RUN)), strict=False)):
        places[run].append(at)
    is_found, missing = [False] * len(page), Counter[str]()

    def length(at: int, start: int) -> int:
        most, count = min(len(page) - at, len(wanted) - start), 0
        while count < most and page[at + count] == wanted[start + count]:
            if is_found[at + count]:
                break
            count += 1
        return count

    start = last = 0
    while start < len(wanted):
        free = (at for at in places.get(tuple(wanted[start : start + RUN]), []) if not is_found[at])
        nearest = sorted(free, key=lambda at: (at < last, abs(at - last)))[:PLACES]
        lengths = {at: length(at, start) for at in nearest}
        at, count = max(lengths.items(), key=itemgetter(1), default=(0, 0))
        if count < RUN:
            missing[wanted[start]] += 1
            start += 1
        else:
            is_found[at : at + count] = [True] * count
            start, last = start + count, at + count
    return is_found, missing


def distances(found: list[int]) -> list[int]:
    """For each block, how many blocks away the nearest is in which something was found."""
    apart = [0 if count else len(found) for count in found]
    for index in range(1, len(apart)):
        apart[index] = min(apart[index], apart[index - 1] + 1)
    for index in reversed(range(len(apart) - 1)):
        apart[index] = min(apart[index], apart[index + 1] + 1)
    return apart
