"""Hashes that tell whether code or files have changed.

A fingerprint is a hash of code's syntax, blind to comments, docstrings and formatting. A stamp is a
file with a hash of a stage's outputs: file times cannot tell when an output was cut short, or
replaced by a copy from another machine.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from parambudget.system.files import file_checksum, value_checksum, write_atomically
from parambudget.system.layout import PACKAGE


def code_checksum(path: Path) -> str:
    """Hash the syntax of one file, without its imports."""
    return _examine(path, PACKAGE)[0]


def fingerprint(*roots: Path, package: Path = PACKAGE) -> str:
    """Hash these files, and every module of the package that they import, however indirectly."""
    return combined_hash(reachable_code(roots, package))


def combined_hash(checksums: Mapping[Path, str]) -> str:
    return value_checksum(sorted(checksums.values()))[:12]


def reachable_code(
    roots: Iterable[Path], package: Path, skipping: Sequence[Path] = ()
) -> dict[Path, str]:
    """The checksums of the roots and their imports. No import is followed into `skipping`."""
    checksums: dict[Path, str] = {}
    waiting, skipped = list(roots), set(skipping)
    while waiting:
        path = waiting.pop()
        if path not in checksums:
            checksums[path], imported = _examine(path, package)
            waiting += (file for file in imported if skipped.isdisjoint((file, *file.parents)))
    return checksums


def _examine(path: Path, package: Path) -> tuple[str, list[Path]]:
    if path.suffix != ".py":
        return file_checksum(path), []
    return _examine_source(path.read_bytes(), path, package)


# Cached by content, since a notebook outlives an edit of the user's model.
@cache
def _examine_source(source: bytes, path: Path, package: Path) -> tuple[str, list[Path]]:
    tree = ast.parse(source, filename=path)
    return value_checksum(_structure(tree)), list(_imported_files(tree, path, package))


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree without its expressions, which are most of it and hold no import."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def write_stamp(stamp: Path, files: Sequence[Path]) -> None:
    write_atomically(stamp, _content(files))


def stamp_matches(stamp: Path, files: Sequence[Path]) -> bool:
    return all(path.is_file() for path in files) and file_holds(stamp, _content(files))


def file_holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _content(files: Sequence[Path]) -> str:
    return value_checksum([file_checksum(path) for path in files])


def _structure(node: object) -> object:
    """A syntax tree as plain values. Unlike `ast.dump`, it is the same in every Python."""
    if isinstance(node, list):
        return [_structure(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    plain: dict[str, object] = {"": type(node).__name__}
    for name in node._fields:
        if (value := getattr(node, name, None)) is not None and value != []:
            plain[name] = _structure(value)
    return plain


def _imported_files(tree: ast.Module, path: Path, package: Path) -> Iterator[Path]:
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            level, names = 0, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            level, names = node.level, [f"{node.module or ''}.{a.name}" for a in node.names]
        else:
            continue
        base = path.parents[level - 1] if level else package.parent
        for name in names:
            if level or name.partition(".")[0] == package.name:
                # What is imported is a module itself, or something inside one.
                files = (_module_file(base, each) for each in (name, name.rpartition(".")[0]))
                yield from islice(filter(None, files), 1)


@cache
def _module_file(base: Path, name: str) -> Path | None:
    module = base.joinpath(*name.split("."))
    return next(filter(Path.is_file, (module.with_suffix(".py"), module / "__init__.py")), None)
