"""Where the rows are. A source runs a function on each block and merges the small results."""

from logitkit.sources.base import Block, Source, add
from logitkit.sources.memory import InMemory
from logitkit.sources.threads import thread_count

__all__ = ["Block", "InMemory", "Source", "add", "thread_count"]
