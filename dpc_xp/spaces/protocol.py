"""A *space* is a set of points that can answer a few questions. Methods ask them, and how is the space's affair.

Questions and answers are made of three kinds of array:

- A *column* has one entry a point, in an order that the space chooses. It may have spare entries, which `Clouds`
  and all questions pass over.
- A list of *points* holds the space's own numbers for them. In a question, it may also be a host array.
- A *table* has one entry for each point of such a list, or for each cluster.

Methods combine these entry by entry, and reduce them, through the Array API. All else is a question.
A number that belongs to a whole cloud, such as dc, is a host array with one entry a cloud: see `Clouds`.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeVar

from ..arrays import Array, HostArray
from ..arrays.devices import Origin
from ..arrays.workers import Workers
from ..geometry.metrics import Metric
from .clouds import Clouds

Result = TypeVar("Result")

Reader = Callable[[Array], Array]
"""Returns a column's values at a certain list of points. For −1 it returns any value."""


class Neighbourhoods(NamedTuple):
    """Some points' K nearest, nearest first and at equal length by row. In too small a cloud, lengths end in ∞."""

    lengths: Array
    own: list[Array]
    """The points' values of each column that was asked for."""
    theirs: list[Array]
    """The neighbours' values. Like `lengths`, each has the shape `(K, points)`."""
    may_be_short: bool


class RowMap(NamedTuple):
    """The way from the points back to the input's rows. A row of weight 0 goes with the nearest point."""

    read: Reader
    stand_in: Array | None = None
    """The row that stands for each row's point, or −1 if that is the row itself. None if all are −1."""
    distance: Array | None = None
    """From each row to that one."""


class SomeLists(Protocol):
    """The lists of some points, as `(K, points)`. `own` and `points` index the columns that a step is given."""

    @property
    def own(self) -> Any:
        """A slice, unless these lists are `among` others."""

    @property
    def points(self) -> Array: ...

    @property
    def lengths(self) -> Array:
        """They may be measured anew at each reading, so it pays to narrow the lists first."""

    def among(self, places: Array) -> Self:
        """Return the lists of fewer points."""


class NeighbourLists(Protocol):
    """Every point's K nearest, as in `Neighbourhoods`, kept for several passes."""

    @property
    def k(self) -> int: ...

    def length_at(self, place: int) -> Array:
        """Return the column of the lengths at one place of the lists."""

    def of_unit_length(self) -> Self:
        """Return these lists with all lengths 1, as a stand-in for a point that has no neighbour."""

    def lengths_of(self, points: Array) -> HostArray:
        """Return those of a few points."""

    def map(self, step: Callable[..., Sequence[Array]], *columns: Array) -> list[Array]:
        """Call a step with `SomeLists` and the columns, run by run, and join its results into new columns."""

    def collect(self, step: Callable[..., Result], *columns: Array) -> list[Result]:
        """As `map`, but return whatever the step makes of each run."""


class Space(Protocol):
    """The distinct points of the rows that take part, and have weight."""

    X: Array
    """The input's rows; for a batch, cloud after cloud."""
    origin: Origin
    taking_part: Array | None
    """Marks rows, unless all do."""
    metric: Metric
    workers: Workers
    row: Array
    """The row that stands for each point."""
    point_of_row: Array
    """It is −1 for a row that has weight 0, or takes no part."""
    weight: Array
    weights_given: bool
    copies: Array | None
    """The number of rows of each point, unless each has one row of weight 1."""
    given_rho: Array | None

    @property
    def size(self) -> int: ...

    @property
    def clouds(self) -> Clouds: ...

    @property
    def points(self) -> Array:
        """Each point's own number."""

    @property
    def recall(self) -> float | None:
        """The share of the true neighbours in the lists so far, if that is known."""

    def engine_name(self) -> str: ...

    def keep_rows(self) -> None:
        """Make `X` the space's own, for results that are read after the user may have overwritten it."""

    def pair_quantile(self, fraction: HostArray) -> HostArray:
        """Return the distance within which a fraction of all pairs lie."""

    def count_within(self, distance: HostArray) -> Array:
        """Count the other points that are nearer than a distance. NaN admits none."""

    def weight_within(self, distance: HostArray, gaussian_width: HostArray | None = None) -> Array:
        """Add up their weights, each times exp(−(d/width)²) if given a width, to the same bits in any order."""

    def over_neighbours(
        self, k: int, step: Callable[[Neighbourhoods], Array], *columns: Array, for_density: bool = False
    ) -> Array:
        """Condense each point's k nearest to a float. `for_density` hints that `nearest_denser` comes next."""

    def neighbours(self, k: int) -> NeighbourLists: ...

    def nearest_denser(self, rho: Array, known: NeighbourLists | None = None) -> "Peaks":
        """Link each point to the nearest denser one; in a tie, to the densest. `known` lists may speed it up."""

    def by_rows(self) -> "Ranking":
        """Return the points in the order of their rows, for methods that have no density."""

    def is_crowded(self, distance: float, weight: float) -> Array:
        """Mark the points that have so much weight at most a distance away, their own included."""

    def connected(self, distance: float, among: Array | None = None) -> Array:
        """Give the points that steps of at most a distance connect one of them. Only marked points take steps."""

    def nearest_within(self, distance: float, marked: Array) -> Array:
        """Give each point the nearest marked one at most a distance away, or −1; in a tie, the lower row."""

    def nearest_lower(self, distance: float, keys: Array) -> tuple[Array, Array]:
        """Give each point the nearest lower key at most a distance away, or −1; and the length to it."""

    def nearest_of(self, points: Array) -> Array:
        """Give each point the place of the nearest of the listed points; in a tie, the first."""

    def merged(self, stand_in: Array) -> "Space":
        """Merge the points that share a stand-in, as if their rows were identical. Those of −1 drop out."""

    def per_point(self, values: Any, name: str = "values") -> Array:
        """Check that a user's array has one number a row, and return them `at_rows`, as floats."""

    def at_rows(self, values: Array) -> Array:
        """Return each point's entry of an array that is laid out as `point_of_row`. Placeholders get 0."""

    def coordinate(self, axis: int) -> Array:
        """Return a column of the coordinates that `locate` gives."""

    def listed(self, marked: Array) -> Array:
        """Return the marked points."""

    def sample(self, share: HostArray) -> Array:
        """Return a share of each cloud's points, chosen by their rows and in that order."""

    def reader(self, points: Array) -> Reader:
        """Prepare to read columns at the given points."""

    def locate(self, points: Array) -> Array:
        """Return the coordinates of a few points, as `metric.length` takes them."""

    def numbered(self, points: Array) -> Array:
        """Give the listed points their places in the list, and all others −1."""

    def rows_by_label(self, label: Array, count: int) -> Array:
        """Count the rows of each label from 0 to `count` − 1."""

    def by_label(self, how: Literal["add", "max"], values: Array, label: Array, count: int) -> Array:
        """Combine the values of each such label. For "max", points of the `lowest` value may have any label."""

    def look_up(self, table: Array, label: Array) -> Array:
        """Give each point its label's entry of a table. Label −1 takes the last. The table may be computed."""

    def as_table(self, values: Array) -> Array:
        """Undo `computed`."""

    def on_tables(self, step: Callable[..., Sequence[Array]], *tables: Array) -> Sequence[Array]:
        """Run a step that needs whole tables, as selecting from one does."""

    def local(self) -> "LocalSpace":
        """Return this space, or raise a `TypeError` if no one machine holds it."""


class Ranking(Protocol):
    """The points of a space, in an order that breaks ties."""

    @property
    def space(self) -> Space: ...

    def at(self, places: HostArray) -> Array:
        """Return the points at a few places of the order."""

    def map_rows(self, earlier: RowMap | None = None) -> RowMap:
        """Find each row's point. This is the last time that the rows of weight 0 are read.

        An `earlier` map of the same rows, to points since merged, spares reading them again.
        """

    def nearest_to(self, X: Any, caller: str) -> tuple[Array, Array]:
        """Check new rows. Return the point nearest to each, in a tie the first; and its distance."""


class Peaks(Ranking, Protocol):
    """A space with a density, densest first: the decision graph of its points."""

    rho: Array
    climb: Array
    """δ as a length."""
    parent: Array
    """A root's is −1."""
    roots: Array

    @property
    def delta(self) -> Array: ...

    def parent_row(self) -> Array:
        """Return the row of each point's parent, or −1."""

    def top(self, score: Array, count: HostArray | int | None = None) -> Array:
        """Return up to `count` points of each cloud, by falling score and then ρ. None has a score of −∞.

        If `clouds.unchecked`, an int is met exactly: a cloud that has too few lists a place that holds no point.
        """

    def inherit(self, marks: Array) -> Array:
        """Give each point the first mark other than −1 on its way to the root, its own included."""

    def count_denser(self, points: Array) -> HostArray:
        """Return how many points of its cloud are denser than each given one."""

    def densest_rival(self, label: Array, distance: HostArray) -> Array:
        """Return the largest ρ of a point nearer than a distance whose label is another, and not −1; or −∞."""


class LocalLists(NeighbourLists, Protocol):
    @property
    def points(self) -> Array:
        """Where a length is ∞, the neighbour is the point itself."""

    @property
    def lengths(self) -> Array: ...


class LocalSpace(Space, Protocol):
    """A space on one device. Its points are numbered from 0, so methods may index its columns freely."""

    @property
    def by_row(self) -> Array:
        """The points in the order of their rows."""

    def neighbours(self, k: int) -> LocalLists: ...

    def nearest_denser(self, rho: Array, known: NeighbourLists | None = None) -> "LocalPeaks": ...

    def lengths_to(self, others: Array) -> Array:
        """Return the length from each point to its entries of `others`, whose last axis is a column."""

    def nearest_marked(self, points: Array, marked: Array) -> Array:
        """Return the marked point nearest to each given one; in a tie, that of the lower row."""


class LocalPeaks(Peaks, Protocol):
    @property
    def space(self) -> LocalSpace: ...

    order: Array
    """The points of each cloud in turn, densest first."""
    rank: Array
    """Each point's place in that order."""
