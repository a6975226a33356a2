"""Text in any usual encoding, as UTF-8."""

import codecs
from collections.abc import Iterator
from typing import IO

from logitkit.errors import FileError

# What spreadsheets save. Left to choose among all code pages, the detector picks exotic ones.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5", "cp932", "cp949", "cp1252", "cp1251"),
)
_BLOCK_BYTES = 1 << 20  # Read at a time. It is fixed, so that the guess does not depend on the size of a batch.
_ONE_CELL_A_LINE = bytes.maketrans(b",;\t\r", b"\n\n\n\n")  # None of these is ever part of another character.


class Decoded:
    """A stream's text in blocks. ASCII reads the same in any of these, so the guess waits for the first other byte."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self._stream = stream
        self._given = encoding
        self.guess: str | None = None  # So far, unless it is UTF-8.

    def __iter__(self) -> Iterator[bytes]:
        block = self._stream.read(_BLOCK_BYTES)
        if (encoding := self._given) is None:
            while block.isascii() and b"\0" not in block:
                if not block:
                    return
                yield block
                block = self._stream.read(_BLOCK_BYTES)
            block += self._stream.read(_BLOCK_BYTES)
            encoding = _detected(_evidence(block))
            self.guess = None if encoding in ("ascii", "utf-8", "utf-8-sig") else encoding
        try:
            yield from self._recoded(block, encoding)
        except LookupError, UnicodeError:
            raise FileError(f"it cannot be decoded as {encoding}; set the option encoding") from None

    def _recoded(self, block: bytes, encoding: str) -> Iterator[bytes]:
        "".encode(encoding)  # Refuses codecs that are not for text, such as hex.
        decoder = codecs.getincrementaldecoder(encoding)()
        yield decoder.decode(block).removeprefix("\ufeff").encode()
        while block := self._stream.read(_BLOCK_BYTES):
            yield decoder.decode(block).encode()
        yield decoder.decode(b"", final=True).encode()


def _evidence(block: bytes) -> bytes:
    """Each cell that is not ASCII, once. The detector knows prose, and digits and repeated levels mislead it."""
    if b"\0" in block:  # UTF-16 and UTF-32 cannot be cut at any byte.
        return block
    cells = dict.fromkeys(block.translate(_ONE_CELL_A_LINE).splitlines(keepends=True))
    return b"".join(cell for cell in cells if not cell.isascii())


def _detected(evidence: bytes) -> str:
    import chardet

    found = chardet.detect(evidence, include_encodings=_ENCODINGS, compat_names=False, no_match_encoding=None)
    if found["encoding"] is None:
        raise FileError("it is not text in a usual encoding; if it is text, set the option encoding")
    return found["encoding"]
