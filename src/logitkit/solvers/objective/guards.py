"""Guards against dividing by zero. Both are far below any real quantity, and above the subnormal doubles."""

TINY = 1e-300  # Added to a divisor that may be zero.
NO_CURVATURE = 1e-290  # A diagonal entry this small is an empty column's. Its inverse could overflow in a product.
