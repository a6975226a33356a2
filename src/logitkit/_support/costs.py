"""The cost model: rough nanoseconds on one core, and the thresholds that they are compared with.

Costs choose among methods that reach the same tolerance, so only their ratios matter, and those only roughly. The
one exception is `CHEAP_PASS`, which sets the tolerance of a path. Nothing is timed during a fit, so no result
depends on how busy the machine is.

The form of each formula follows the work done, and its figures were tuned on the benchmarks.
`python -m benchmarks costs` prints the main ones beside measurements.
"""

# A pass gives the loss and its gradient. A Gram matrix is `X' diag(w) X`.

DENSE_ENTRY = 0.2  # A pass over one entry of a dense matrix.
_ROW_LOSS = 2  # One row's loss and derivatives.
_CACHED_GRAM_WIDTH = 500  # Beyond this a Gram matrix takes over 2 MB, and scattered additions to it miss the cache.


def dense_pass(rows: int, width: int) -> float:
    return rows * (_ROW_LOSS + DENSE_ENTRY * width)


def dense_gram(rows: int, width: int) -> float:
    """Each entry is copied to a tile, and multiplied by the others of its row."""
    return rows * width * (0.4 + width / 120)


def on_device(cost: float) -> float:
    """A GPU does the work of a hundred cores, once it has been told to."""
    return cost / 100 + 1e5


def coded_pass(rows: int, slots: int) -> float:
    """What factors add to the numeric columns' pass: a look-up and an addition for each code."""
    return 0.6 * rows * slots


def coded_gram(rows: int, slots: int, numeric_width: int) -> float:
    """What they add to its Gram matrix: each code meets the others, itself, and the numeric columns."""
    return rows * slots * (0.25 * slots + 0.5 + numeric_width / 12)


def sparse_pass(rows: int, entries: int) -> float:
    """Entries are reached through their indices, and each row starts a short loop."""
    return 1.3 * entries + 5.0 * rows


def sparse_gram(pairs: float, width: int) -> float:
    """One scattered addition for each pair of entries that share a row."""
    return pairs * (0.5 if width < _CACHED_GRAM_WIDTH else 1.0)


def extended_pass(base_pass: float, extra_pass: float) -> float:
    """Added columns have no fused kernel, so they are read once for the margins and again for the gradient."""
    return base_pass + 2 * extra_pass


def entries_per_row(pass_cost: float, rows: int) -> float:
    """How many dense entries a row costs as much as, which is about what a copy of it takes."""
    return pass_cost / rows / DENSE_ENTRY


def prediction_pass(pass_cost: float, outputs: int) -> float:
    """A pass without the gradient, for each output."""
    return pass_cost * outputs / 2


# The families' own work, as multiples of the design's.

TWO_SIDED_PASS = 3.0  # An ordinal or conditional loss has no fused kernel, and works on each row twice.
ORDINAL_GRAM = 2.0  # The thresholds' rows of the Hessian cost about as much as the rest.


def softmax_pass(classes: int) -> float:
    """The classes share one reading of X, in a matrix product."""
    return 1 + classes / 3


def softmax_gram(classes: int) -> float:
    """One Gram matrix for each pair of classes."""
    return classes * (classes - 1) / 2


# The solvers' own work.

PRODUCT_OVERHEAD = 2e4  # The Python around one Hessian-vector product, which itself costs about a pass.


def gram_overheads(count: float, rows: int, threads: int) -> float:
    """The Python around each Gram matrix after the first, which holds up every thread, and weighing its rows."""
    return (count - 1) * (5e4 * threads**2 + 6 * rows)


def factoring(size: int) -> float:
    """Assembling a Hessian, which is quadratic in its size, and Cholesky's method, which is cubic."""
    return size * size * (4 + size / 150)


def factored_within(cost: float) -> int:
    """Roughly the inverse of `factoring`."""
    return int(min((cost / 6) ** (1 / 2), (100 * cost) ** (1 / 3)))


def diagonalised_within(cost: float, width: int) -> int:
    """The rank of a Nyström approximation whose eigenvectors cost so much, which is cubic in it and linear in width."""
    return int(min((8 * cost) ** (1 / 3), (10 * cost / width) ** (1 / 2)))


def nystrom_row(width: int, rank: int) -> float:
    """One row's products with some of the columns, in single precision."""
    return width * (1 + rank / 60)


def coordinate_descent(size: int) -> float:
    """The sweeps over a stored Hessian that one proximal step takes."""
    return 20 * size**2


def row_space(rows: int, width: int) -> float:
    """Multiplying the rows by one another, then factoring the result and fitting on the square factor."""
    return rows**2 * (width / 100 + rows / 10)


# A Hessian this cheap is built exactly at every step: the Python that would reuse one costs as much.
CHEAP_HESSIAN = 2.5e4
CHEAP_PROXIMAL_HESSIAN = 3e4
WORTH_SAMPLING = 4 * CHEAP_HESSIAN  # A Hessian dearer than this repays a warm start from a sample of the rows.
WORTH_PROXIMAL_SKETCH = 10 * CHEAP_PROXIMAL_HESSIAN  # One dearer than this repays a sketch in proximal Newton.
WORTH_DROPPING = 100  # Empty columns slow a solver where a pass costs less than this for each column.
CHEAP_PASS = 1e5  # Below this, further digits cost so little that each point of a path is solved tightly.


def is_small_fit(rows: int, width: int) -> bool:
    """Whether a plain kernel, with an exact Hessian at every step, beats the general solvers and their Python."""
    return rows * width * (width + 8) < 3e6 and width <= 100


def is_small_path(rows: int, width: int) -> bool:
    """Likewise. Fewer columns enter a path than there are rows."""
    return rows * (min(rows, width) ** 2 + 16 * width) < 1.5e7 and width <= 1000


def is_cheap_hessian(gram: float, latency: float, threads: int) -> bool:
    """Where passes have latency, so is a Hessian that adds under a tenth to the wait."""
    return gram < CHEAP_HESSIAN + latency * threads / 10


# Threads and clusters. The thresholds are costs of one pass.

LEAST_ROWS_FOR_THREADS = 50_000  # Of columns that are shared out, one whole column to a task.
LEAST_PER_THREAD = 1.5e5  # Waking a thread costs tens of microseconds.
TOO_SMALL_FOR_BLAS_THREADS = 2e4  # BLAS starts no threads for so little, so holding it to one would only waste time.
CLUSTER_LATENCY = 2e7  # A round trip through Dask's scheduler, however little the tasks do.


def most_per_block(width: int) -> float:
    """Ctrl-C waits for a block. But each returns a vector as long as a row, which must be a small part of its work."""
    return max(8e6, 200 * width)
