"""Figures of solvers at work. Each takes Matplotlib axes as `ax`, or makes them, and returns them."""

from logitkit.reporting.figures.convergence import coefficient_traces, loss_curves
from logitkit.reporting.figures.geometry import decision_boundary, sigmoid_curve, solver_routes

__all__ = ["coefficient_traces", "decision_boundary", "loss_curves", "sigmoid_curve", "solver_routes"]
