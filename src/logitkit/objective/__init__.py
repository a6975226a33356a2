"""Loss plus penalty over a source: all that a solver may know of the data."""

from logitkit.objective.coordinates import Coordinates
from logitkit.objective.objective import Objective, Point
from logitkit.objective.ridge import Ridge

__all__ = ["Coordinates", "Objective", "Point", "Ridge"]
