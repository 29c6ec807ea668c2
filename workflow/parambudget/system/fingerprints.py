"""Hashes that tell whether code or files have changed.

A fingerprint is a hash of code's syntax, blind to comments, docstrings and formatting. A stamp is a
file with a hash of a stage's outputs: file times cannot tell when an output was cut short, or
replaced by a copy from another machine.
"""

import ast
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from parambudget.system.cache import Cache
from parambudget.system.files import file_checksum, value_checksum, write_atomically
from parambudget.system.layout import CACHE, PACKAGE

# Parsing the package takes most of a second. The Snakefile saves this cache, and jobs only read it.
# It lies beside the bytecode if it can, where it serves every working directory.
_FOLDER = PACKAGE / "__pycache__" if os.access(PACKAGE / "__pycache__", os.W_OK) else CACHE
SYNTAX = Cache(_FOLDER / "syntax", tuple[str, list[str]], depends_on=file_checksum(Path(__file__)))


def code_checksum(path: Path, source: bytes | None = None) -> str:
    """Hash one file's syntax, but not what it imports. Pass `source` if it is already read."""
    return _examine(path, PACKAGE, source)[0]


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
            unseen = (file for file in dict.fromkeys(imported) if file not in checksums)
            waiting += (file for file in unseen if skipped.isdisjoint((file, *file.parents)))
    return checksums


def _examine(path: Path, package: Path, source: bytes | None = None) -> tuple[str, list[Path]]:
    """A file's checksum, and the modules of the package that it imports."""
    if path.suffix != ".py":
        return file_checksum(path), []
    source = path.read_bytes() if source is None else source
    key = hashlib.sha256(source).hexdigest()
    checksum, imports = SYNTAX.value(key, lambda: _parse(source, path))
    files = (_imported_file(name, path, package) for name in imports)
    return checksum, list(filter(None, files))


def _parse(source: bytes, path: Path) -> tuple[str, list[str]]:
    """The checksum of the syntax, and each imported name, with its dots if it is relative."""
    tree, imports = ast.parse(source, filename=path), list[str]()
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (f"{node.module}." if node.module else "")
            imports += (module + alias.name for alias in node.names)
    return value_checksum(_structure(tree)), imports


@cache
def _imported_file(name: str, importer: Path, package: Path) -> Path | None:
    level = len(name) - len(name.lstrip("."))
    if not level and name.partition(".")[0] != package.name:
        return None
    base = importer.parents[level - 1] if level else package.parent
    # The name is that of a module, or of something inside a module.
    return _module_file(base, name) or _module_file(base, name.rpartition(".")[0])


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree without its expressions, which are most of it and hold no import."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def write_stamp(stamp: Path, files: Sequence[Path]) -> None:
    write_atomically(stamp, _checksum_of_files(files))


def stamp_matches(stamp: Path, files: Sequence[Path]) -> bool:
    return all(path.is_file() for path in files) and file_holds(stamp, _checksum_of_files(files))


def file_holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _checksum_of_files(files: Sequence[Path]) -> str:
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


@cache
def _module_file(base: Path, name: str) -> Path | None:
    module = base.joinpath(*name.split("."))
    return next(filter(Path.is_file, (module.with_suffix(".py"), module / "__init__.py")), None)
