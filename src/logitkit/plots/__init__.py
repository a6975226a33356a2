"""Matplotlib figures. Each function draws on the axes that it is given as `ax`, or on new ones, and returns them."""

from logitkit.plots.convergence import coefficient_traces, loss_curves
from logitkit.plots.geometry import decision_boundary, sigmoid_curve, solver_routes

__all__ = ["coefficient_traces", "decision_boundary", "loss_curves", "sigmoid_curve", "solver_routes"]
