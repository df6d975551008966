"""The headline's two intervals, from a few sums. Each works on arrays of studies or pairs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from evalplatform.stats.clusters import Clusters, guarded_reach
from evalplatform.stats.means import Floats, t_quantile

Limits = tuple[float, float]


@dataclass(frozen=True)
class Student:
    """An interval of the form centre ± t × error, clipped to what is possible."""

    centre: Floats
    error: Floats
    freedom: Floats | float
    limits: Limits

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        half = t_quantile(level, self.freedom) * self.error
        return np.clip(self.centre - half, *self.limits), np.clip(self.centre + half, *self.limits)

    def p_value(self) -> Floats:
        return np.asarray(2 * special.stdtr(self.freedom, -np.abs(self.centre) / self.error))


@dataclass(frozen=True)
class ClusterSpread:
    error: Floats
    freedom: float
    count: float


@dataclass(frozen=True)
class TaskSpread:
    """How tasks vary: the ground for speaking of new tasks. Needs two tasks, and two clusters."""

    estimate: Floats
    squares: Floats
    """The sum of the tasks' squared distances from the estimate."""
    tasks: float
    limits: Limits
    clusters: ClusterSpread | None = None
    guarded: bool = True

    @classmethod
    def of(cls, values: Floats, limits: Limits, clusters: Clusters | None = None) -> "TaskSpread":
        """Tasks lie along the last axis."""
        squares = np.square(values - values.mean(axis=-1, keepdims=True)).sum(axis=-1)
        spread = None
        if clusters is not None:
            spread = ClusterSpread(
                clusters.error(values), clusters.degrees_of_freedom, len(clusters)
            )
        return cls(values.mean(axis=-1), squares, values.shape[-1], limits, spread)

    @property
    def method(self) -> str:
        name = "guarded" if self.guarded else "t"
        return f"{name}-clusters" if self.clusters else name

    def _unclustered(self) -> Student:
        centre, squares, tasks = self.estimate, self.squares, self.tasks
        if self.guarded:
            tasks += 2
            centre = (self.tasks * self.estimate + sum(self.limits)) / tasks
            squares = squares + self.tasks * (self.estimate - centre) ** 2
            squares = squares + sum((end - centre) ** 2 for end in self.limits)
        # Tasks that don't vary are not certainty, so they give no t interval.
        varies = squares > 1e-13 * tasks * (self.limits[1] - self.limits[0]) ** 2
        error = np.sqrt(np.where(varies, squares, np.nan) / (tasks * (tasks - 1)))
        return Student(centre, error, tasks - 1, self.limits)

    def _reach(self, clusters: ClusterSpread, room: Floats, level: Floats | float) -> Floats:
        room = room if self.guarded else np.zeros_like(room)
        return guarded_reach(clusters.error, clusters.freedom, clusters.count, room, level)

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        """With clusters it is never narrower than without."""
        low, high = self._unclustered().bounds(level)
        if self.clusters:
            least, greatest = self.limits
            below = self._reach(self.clusters, self.estimate - least, level)
            above = self._reach(self.clusters, greatest - self.estimate, level)
            low = np.minimum(low, np.maximum(self.estimate - below, least))
            high = np.maximum(high, np.minimum(self.estimate + above, greatest))
        return low, high

    def p_value(self) -> Floats:
        """For a contrast: the least 1 - level at which `bounds` leave out zero."""
        p = self._unclustered().p_value()
        if not self.clusters:
            return p
        size = np.abs(self.estimate)
        lower, upper = np.full_like(size, np.log(1e-12)), np.zeros_like(size)
        for _ in range(44):
            middle = (lower + upper) / 2
            shown = self._reach(self.clusters, self.limits[1] + size, -np.expm1(middle)) < size
            lower, upper = np.where(shown, lower, middle), np.where(shown, middle, upper)
        return np.asarray(np.maximum(p, np.exp(upper)))

    def with_more_tasks(self, factor: float) -> "TaskSpread":
        """As it would be with more tasks like these, in as many more clusters."""
        clusters = self.clusters and ClusterSpread(
            self.clusters.error / np.sqrt(factor),
            (self.clusters.freedom + 1) * factor - 1,
            self.clusters.count * factor,
        )
        squares = self.squares * (self.tasks * factor - 1) / (self.tasks - 1)
        return replace(self, squares=squares, tasks=self.tasks * factor, clusters=clusters)

    def with_less_noise(self, variance: float) -> "TaskSpread":
        """As it would be if `variance` of the estimate's were taken away by more episodes."""
        squares = np.maximum(self.squares - variance * self.tasks * (self.tasks - 1), 0)
        clusters = self.clusters and replace(
            self.clusters, error=np.sqrt(np.maximum(self.clusters.error**2 - variance, 0))
        )
        return replace(self, squares=squares, clusters=clusters)


@dataclass(frozen=True)
class EpisodeSpread:
    """How one arm's episodes vary within tasks: the ground for speaking of these tasks."""

    estimate: Floats
    variance: Floats
    """Of the estimate, over reruns of the same tasks."""
    episodes: Floats
    """As many episodes of equal weight as would be as precise."""
    freedom: Floats
    limits: Limits

    @classmethod
    def of(
        cls, values: Floats, variances: Floats, draws: Floats, limits: Limits
    ) -> "EpisodeSpread":
        """Each task's value, its variance and its independent draws; tasks on the last axis.

        A task with too few episodes to show its variance is given the greatest possible.
        """
        tasks, greatest_variance = values.shape[-1], (limits[1] - limits[0]) ** 2 / 4
        known = np.where(np.isnan(variances), greatest_variance / draws, variances)
        weights = 1 / draws
        # The pseudo-episodes must weigh as much as those that make up most of the variance.
        episodes = tasks * weights.sum(axis=-1) / np.square(weights).sum(axis=-1)
        shares = weights / weights.sum(axis=-1, keepdims=True)
        freedom = 1 / (shares**2 / np.maximum(draws - 1, 1)).sum(axis=-1)
        return cls(values.mean(axis=-1), known.sum(axis=-1) / tasks**2, episodes, freedom, limits)

    def student(self) -> Student:
        """With a pseudo-episode at each end of the range, after Agresti and Caffo (2000)."""
        padded = self.episodes + 2
        centre = (self.episodes * self.estimate + sum(self.limits)) / padded
        squares = self.episodes**2 * self.variance
        squares = squares + sum((end - self.estimate) ** 2 for end in self.limits)
        return Student(centre, np.sqrt(squares) / padded, self.freedom, self.limits)

    def with_more_episodes(self, factor: float) -> "EpisodeSpread":
        return replace(
            self,
            variance=self.variance / factor,
            episodes=self.episodes * factor,
            freedom=self.freedom + self.episodes * (factor - 1),
        )


def difference(arm: Student, baseline: Student) -> Student:
    """Of two arms whose episodes are independent."""
    width = arm.limits[1] - arm.limits[0]
    error = np.hypot(arm.error, baseline.error)
    # Where one arm has far fewer episodes, nearly all the variance is its own.
    shares = ((side.error / error) ** 4 / side.freedom for side in (arm, baseline))
    freedom = np.asarray(1 / sum(shares))
    return Student(arm.centre - baseline.centre, error, freedom, (-width, width))
