"""Trains the model that chooses a page's main content, and prints its cross-validated scores.

The features and the Markdown both come from the crate's own code, through its example `blocks`.
"""

import argparse
import io
import json
import math
import random
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np

import labels
import wcxb
from measure import BINARIES, ROOT
from wcxb import Page

MODEL = ROOT / "crates/extract/src/content/model.bin"
FOLDS = 5
# As in model.rs.
DEPTH = 6
LEAVES = 1 << DEPTH
TREES = 200
PARAMETERS = {
    "objective": "cross_entropy",
    "max_depth": DEPTH,
    "num_leaves": 48,
    "learning_rate": 0.07,
    "feature_fraction": 0.2,
    "min_data_in_leaf": 80,
    "lambda_l2": 60,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
# WCXB cuts a page's text off at about 50,000 characters, and the rest is no boilerplate.
LONGEST_TEXT = 45_000
# About how many blocks are drawn from a page. The kinds with few pages count for more.
BLOCKS = {"article": 80, "documentation": 160, "listing": 160}
OTHER_BLOCKS = 110
SHORTENED_BLOCKS = 60
# WCXB's articles are long, and news is not. So each is also shown cut to this many words.
SHORT_ARTICLE = (60, 450)


@dataclass
class Example:
    """The blocks of one page."""

    page: Page
    # For each block: its features, its number of words, and the share of them that is content.
    features: Any
    words: Any
    shares: Any
    # How much it counts, in blocks.
    weight: int


def run_blocks(folder: Path, pages: Sequence[tuple[Page, list[int]]], *model: Path) -> io.BytesIO:
    lines = "\n".join(json.dumps([str(folder / page.name), cut]) for page, cut in pages)
    command = [BINARIES / "examples/blocks", *model]
    return io.BytesIO(subprocess.check_output(command, input=lines.encode()))


def read_blocks(
    folder: Path, pages: Sequence[tuple[Page, list[int]]]
) -> Iterator[tuple[list[str], Any]]:
    """For each page, without the blocks to be cut from it: the texts and features of its blocks."""
    output = run_blocks(folder, pages)
    for _ in pages:
        head = json.loads(output.readline())
        features = np.frombuffer(output.read(4 * head["features"]), "<f4")
        yield head["texts"], features.reshape(len(head["texts"]), -1) if head["texts"] else features


def labelled(folder: Path, pages: Sequence[Page]) -> Iterator[Example]:
    found = read_blocks(folder, [(page, []) for page in pages])
    for page, (texts, features) in zip(pages, found, strict=True):
        blocks, wanted = [wcxb.words(text) for text in texts], wcxb.words(page.text)
        words, shares = np.array(list(map(len, blocks))), np.array(labels.shares(blocks, wanted))
        # Some pages have their text only in scripts.
        if wanted and (words * shares).sum() > 0.4 * len(wanted):
            yield Example(page, features, words, shares, BLOCKS.get(page.kind, OTHER_BLOCKS))


def shortened(folder: Path, examples: Sequence[Example]) -> Iterator[Example]:
    def cut(example: Example) -> Any:
        length = math.exp(random.Random(example.page.name).uniform(*map(math.log, SHORT_ARTICLE)))
        content = example.words * example.shares
        return (example.shares > 0.5) & (content.cumsum() - content > length)

    articles = [(one, cut(one)) for one in examples if one.page.kind == "article"]
    found = read_blocks(folder, [(one.page, np.flatnonzero(out).tolist()) for one, out in articles])
    for (one, out), (texts, features) in zip(articles, found, strict=True):
        if out.any() and len(texts) == (~out).sum():
            yield Example(one.page, features, one.words[~out], one.shares[~out], SHORTENED_BLOCKS)


def sample(example: Example) -> tuple[Any, Any, Any]:
    """Draws blocks by how much a mistake in each would cost the page's F1."""
    words, shares = example.words, example.shares
    weights = example.weight * words / ((words * shares).sum() + 0.1 * words.sum())
    draws = random.Random(f"{example.page.name} {len(words)}")
    drawn = np.array([draws.random() < weight for weight in weights])
    return example.features[drawn], shares[drawn], np.maximum(weights[drawn], 1)


def train(examples: Sequence[Example]) -> bytes:
    features, shares, weights = map(np.concatenate, zip(*map(sample, examples), strict=True))
    booster = lightgbm.train(PARAMETERS, lightgbm.Dataset(features, shares, weight=weights), TREES)
    trees = (encode(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"])
    return bytes([features.shape[1]]) + b"".join(trees)


def encode(root: dict[str, Any]) -> bytes:
    """As a complete tree: a leaf above the last level is copied to all the places below it."""
    level = [root]
    # The root is at place 1.
    splits: list[dict[str, Any]] = [{}]
    for _ in range(DEPTH):
        splits += level
        level = [node.get(side, node) for node in level for side in ("left_child", "right_child")]
    features = bytes(node.get("split_feature", 0) for node in splits)
    thresholds = [node.get("threshold", 0) for node in splits]
    leaves = [node["leaf_value"] for node in level]
    return features + struct.pack(f"<{2 * LEAVES}f", *thresholds, *leaves)


def fold(page: Page) -> int:
    return zlib.crc32(page.site.encode()) % FOLDS


def cross_validate(folder: Path, pages: Sequence[Page], examples: Sequence[Example]) -> list[str]:
    """Each page's text, by a model that has seen no page of its site."""
    texts = {}
    for number in range(FOLDS):
        model = folder / "model.bin"
        model.write_bytes(train([one for one in examples if fold(one.page) != number]))
        unseen = [page for page in pages if fold(page) == number]
        lines = run_blocks(folder, [(page, []) for page in unseen], model)
        for page, line in zip(unseen, lines, strict=True):
            texts[page.name] = wcxb.text_of(json.loads(line))
    return [texts[page.name] for page in pages]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/train", description=__doc__)
    parser.add_argument("wcxb", type=Path, help="the folder that holds dev and test")
    checkout = parser.parse_args().wcxb
    pages = wcxb.load(checkout / "dev")
    held_out = {path.stem for path in checkout.glob("test/ground-truth/*.json")}
    if not held_out:
        parser.error(f"{checkout} has no test split, whose pages must be kept out of training")
    usable = [page for page in pages if page.name not in held_out and len(page.text) < LONGEST_TEXT]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for page in pages:
            (folder / page.name).write_bytes(page.body)
        whole = list(labelled(folder, usable))
        examples = [*whole, *shortened(folder, whole)]
        scores = wcxb.mean_scores(pages, cross_validate(folder, pages, examples))
    MODEL.write_bytes(train(examples))
    print(f"Wrote {MODEL.relative_to(ROOT)}, from {len(whole):,} pages.")
    wcxb.table(f"F1 of {len(pages):,} pages, cross-validated by site", {"Honeybee": scores})


if __name__ == "__main__":
    main()
