"""The bytes of a text's files, as one stream."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

from parambudget.data.account import Account, some
from parambudget.data.idx import decompressed
from parambudget.data.own.formats import files_in
from parambudget.system.errors import InputError

CHUNK = 1 << 22
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}
# How ZIP, PDF, Parquet, Word, bzip2, xz, Zstandard and tar files begin.
_PACKED = re.compile(
    rb"PK\x03\x04|%PDF-|PAR1|\xd0\xcf\x11\xe0|BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|(?s:.{257})ustar[ \0]"
)
_MOST_ZEROS = 0.05  # of a file that is named by itself. One in a folder may have none.
_AS_THEY_ARE = "latin-1"  # which gives every byte back


def files_of_text(path: Path, account: Account) -> Iterator[Iterator[bytes]]:
    """Each file's bytes, in chunks. How it was saved, as on Windows, changes none of them."""
    read, skipped, has_changed = 0, [], False
    for file in files_in(path):
        with decompressed(file) as content:
            start = content.read(CHUNK)
        encoding = next((own for mark, own in _MARKS.items() if start.startswith(mark)), None)
        lines = start.decode(encoding or _AS_THEY_ARE, errors="ignore")
        if _PACKED.match(start) or lines.count("\0") > _MOST_ZEROS * len(lines) * (file == path):
            skipped.append(file.name)
            continue
        has_crlf = 0 < lines.count("\r\n") == lines.count("\n")
        read, has_changed = read + 1, has_changed or has_crlf or bool(encoding)
        yield _chunks(file, encoding, has_crlf)
    if not read:
        raise InputError(f"{path} holds no plain text. Unpack it, or save it as UTF-8.")
    account.files.append(f"{path}: text" if path.is_file() else f"{path}: {read:,} text files")
    if skipped:
        account.left_out.append(f"Files of {path} that are no plain text: {some(skipped)}.")
    if has_changed:
        account.actions.append(
            f"{path} was read as UTF-8 without a byte-order mark, and with Unix line ends."
        )


def _chunks(path: Path, encoding: str | None, has_crlf: bool) -> Iterator[bytes]:
    with decompressed(path) as content:
        text = io.TextIOWrapper(content, encoding or _AS_THEY_ARE, newline="")  # type: ignore[type-var]
        try:
            while chunk := text.read(CHUNK):
                if has_crlf:
                    chunk = (chunk + text.readline(CHUNK)).replace("\r\n", "\n")
                yield chunk.encode("utf-8" if encoding else _AS_THEY_ARE)
        except UnicodeError as error:
            raise InputError(
                f"{path} does not have the encoding that its first bytes name. Save it as UTF-8."
            ) from error
