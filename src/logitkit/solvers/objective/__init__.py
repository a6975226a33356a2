"""Loss plus penalty over a source: all that a solver may know of the data."""

from logitkit.solvers.objective.coordinates import Coordinates
from logitkit.solvers.objective.objective import Objective, Point, build_objective
from logitkit.solvers.objective.ridge import Ridge

__all__ = ["Coordinates", "Objective", "Point", "Ridge", "build_objective"]
