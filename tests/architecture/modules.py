"""Finds the modules of a Rust crate that import each other in a circle.

Circles are sought among siblings, at each level of the tree. A module uses its sibling if anything
in or below the one names anything in or below the other. A re-exported name counts for the module
that defines it. Modules under `#[cfg(test)]` are left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Name = tuple[str, ...]

TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | [bc]?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'
    | \#\[cfg\(test\)\] | :: | \w+ | \S""",
    re.DOTALL | re.VERBOSE,
)
DEFINERS = {"const", "enum", "fn", "static", "struct", "trait", "type"}


@dataclass
class Module:
    defined: set[str] = field(default_factory=set)
    imported: dict[str, Name] = field(default_factory=dict)
    globs: list[Name] = field(default_factory=list)
    mentioned: set[Name] = field(default_factory=set)


class Crate:
    def __init__(self, root: Path) -> None:
        self.modules: dict[Name, Module] = defaultdict(Module)
        self.read((), tokens_of(root), root.parent)

    def read(self, name: Name, tokens: list[str], folder: Path) -> None:
        """Takes a module's tokens, up to the brace that closes it, from the end of `tokens`."""
        module, depth = self.modules[name], 0
        # The tokens of the current item so far, which include its attributes.
        item: list[str] = []
        while tokens and depth >= 0:
            token = tokens.pop()
            depth += (token == "{") - (token == "}")
            item = [] if token in "{};" else [*item, token]
            if token == "mod":
                self.read_child(name, tokens, folder, item)
                item = []
            elif token == "use" and tokens[-1] != "<":
                read_use(module, tokens, ())
            elif token in DEFINERS and depth == 0:
                module.defined.add(tokens[-1])
            elif token.isidentifier() and (token[0].isupper() or tokens[-1:] == ["::"]):
                path = [token]
                while tokens[-1] == "::" and tokens[-2].isidentifier():
                    tokens.pop()
                    path.append(tokens.pop())
                module.mentioned.add(tuple(path))

    def read_child(self, parent: Name, tokens: list[str], folder: Path, item: list[str]) -> None:
        child, is_inline = tokens.pop(), tokens.pop() == "{"
        files = [folder / f"{child}.rs", folder / child / "mod.rs"]
        if "path" in item:
            files = [folder / item[item.index("path") + 2].strip('"')]
        name, folder = (*parent, child), folder / child
        if not is_inline:
            [file] = filter(Path.exists, files)
            tokens, folder = tokens_of(file), file.parent if file.stem == "mod" else folder
        self.read(name, tokens, folder)
        if "#[cfg(test)]" in item:
            for inner in [inner for inner in self.modules if inner[: len(name)] == name]:
                del self.modules[inner]

    def follow(self, at: Name, path: Name, seen: set[tuple[Name, Name]]) -> Iterator[Name]:
        """The modules that `path` leads through, when it is written in the module `at`."""
        if not path or (at, path[:1]) in seen:
            return
        module, first, rest = self.modules[at], path[0], path[1:]
        target = {"crate": (), "self": at, "super": at[:-1]}.get(first, (*at, first))
        if target in self.modules:
            yield target
            yield from self.follow(target, rest, seen)
        elif first in module.defined:
            yield at
        else:
            sources = [(*glob, first) for glob in module.globs]
            for source in [module.imported[first]] if first in module.imported else sources:
                yield from self.follow(at, source + rest, seen | {(at, path[:1])})

    def circles(self) -> list[list[str]]:
        """Each group of siblings that all reach each other, as the uses that join them."""
        uses: dict[tuple[Name, Name], str] = {}
        for name, module in self.modules.items():
            for path in sorted(module.mentioned):
                for used in self.follow(name, path, set()):
                    for level in range(1, min(len(name), len(used)) + 1):
                        if name[level - 1] != used[level - 1]:
                            example = f"{'::'.join(name)} uses {'::'.join(path)}"
                            uses.setdefault((name[:level], used[:level]), example)
                            break

        reach = {name: {to for start, to in uses if start == name} for name in self.modules}
        for between in reach:
            for reached in reach.values():
                if between in reached:
                    reached |= reach[between]
        groups: dict[Name, list[str]] = defaultdict(list)
        for (start, to), example in sorted(uses.items()):
            if start in reach[to]:
                groups[min(name for name in reach[to] if to in reach[name])].append(example)
        return list(groups.values())


def tokens_of(file: Path) -> list[str]:
    """Last first, and without comments."""
    tokens = (found[0] for found in TOKEN.finditer(file.read_text(encoding="utf-8")))
    return [token for token in tokens if not token.startswith(("//", "/*"))][::-1]


def read_use(module: Module, tokens: list[str], path: Name) -> None:
    """Takes one tree of a `use`, such as `a::{b, c as d, e::*}`."""
    while tokens[-1] not in (",", ";", "}", "as"):
        token = tokens.pop()
        if token == "{":
            while tokens[-1] != "}":
                read_use(module, tokens, path)
                if tokens[-1] == ",":
                    tokens.pop()
            tokens.pop()
            return
        if token == "*":
            module.globs.append(path)
            module.mentioned.add(path)
            return
        if token != "::" and not (token == "self" and path):
            path += (token,)
    alias = path[-1]
    if tokens[-1] == "as":
        tokens.pop()
        alias = tokens.pop()
    module.imported[alias] = path
    module.mentioned.add(path)
