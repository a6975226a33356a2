"""Where X lives.

`Design` is any way to store a block of rows, and `Source` any holder of blocks. The kinds of each are in
`storage` and `sources`.
"""

from logitkit.matrix.design import Design, Tile
from logitkit.matrix.response import ABSENT, Response
from logitkit.matrix.source import Block, Source

__all__ = ["ABSENT", "Block", "Design", "Response", "Source", "Tile"]
