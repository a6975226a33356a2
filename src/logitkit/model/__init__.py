"""What a `Result` tells you. Each file holds plain functions of one, and `Model` is the door to them."""

from logitkit.model.fitting import fit
from logitkit.model.model import Model, load

__all__ = ["Model", "fit", "load"]
