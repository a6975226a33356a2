"""Cheap stand-ins for the inverse Hessian, which conjugate gradients and gradient methods steer by."""

from logitkit.solvers.preconditioning.preconditioner import Preconditioner

__all__ = ["Preconditioner"]
