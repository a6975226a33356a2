"""How well probabilities, or any scores, match outcomes."""

from logitkit.metrics.discrimination import auc, delong_test
from logitkit.metrics.evaluation import Evaluation, evaluate

__all__ = ["Evaluation", "auc", "delong_test", "evaluate"]
