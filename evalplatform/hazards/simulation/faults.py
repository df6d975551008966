"""The fault operators, as Gymnasium wrappers. None edits an array that it is given."""

import math
from collections import deque
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from evalplatform.errors import quote, suggest
from evalplatform.hazards.simulation.layouts import Layout
from evalplatform.hazards.simulation.observations import snapshot, with_image
from evalplatform.hazards.simulation.wrapping import Env, Transition, Wrapper

Array = NDArray[Any]
TRUNCATED_KEY = "TimeLimit.truncated"
"""Where the older Gym, with its one flag, says that time ran out."""
# Keeps a fault's noise apart from that of an environment with the same seed.
_FAULT_STREAM = 0xFA17


def _nearest(value: float) -> int:
    """Halves round up; `round` would send some down."""
    return math.floor(value + 0.5)


class Fault(Wrapper, gym.utils.RecordConstructorArgs):
    """An episode's noise comes from `seed`, the last seed given to `reset`, and the number of
    resets since then: never from how earlier episodes went."""

    kind: ClassVar[str]
    largest: ClassVar[float] = 1.0
    needs: ClassVar[str | None] = None
    """The field of the layout that it acts on."""

    def __init__(self, env: Env, magnitude: float, layout: Layout, seed: int = 0) -> None:
        self.check_magnitude(magnitude)
        if not self.acts_on(layout):
            raise ValueError(f"{self.kind} acts on the layout's {self.needs}. Name it there")
        gym.utils.RecordConstructorArgs.__init__(
            self, magnitude=magnitude, layout=layout, seed=seed
        )
        Wrapper.__init__(self, env)
        self.magnitude, self.layout = magnitude, layout
        self._seed, self._reset_seed, self._episode = seed, 0, -1
        self._rng = np.random.default_rng([_FAULT_STREAM, seed])

    @classmethod
    def check_magnitude(cls, magnitude: float) -> None:
        if not (math.isfinite(magnitude) and 0 <= magnitude <= cls.largest):
            span = "of 0 or more" if math.isinf(cls.largest) else f"from 0 to {cls.largest:g}"
            raise ValueError(f"{cls.kind} can't have the magnitude {magnitude}. Give one {span}")

    @classmethod
    def acts_on(cls, layout: Layout) -> bool:
        return cls.needs is None or getattr(layout, cls.needs) not in (None, ())

    def _will_reset(self, seed: int | None) -> None:
        if seed is not None:
            self._reset_seed, self._episode = seed, -1
        self._episode += 1
        self._rng = np.random.default_rng(
            [_FAULT_STREAM, self._seed, self._reset_seed, self._episode]
        )


class _ObservationFault(Fault):
    def step(self, action: Any) -> Transition:
        observation, *rest = self.env.step(action)
        return (self._observe(observation), *rest)

    def _begin(self, observation: Any) -> Any:
        return self._observe(observation)

    def _observe(self, observation: Any) -> Any:
        raise NotImplementedError


class Blind(_ObservationFault):
    """Blacks out a share of the scene image, from the far side."""

    kind, needs = "blind", "scene_camera"

    def _blinded(self, given: Array) -> Array:
        image = given.copy()
        from_far_side = image if self.layout.far_side_first else image[::-1]
        from_far_side[: _nearest(self.magnitude * len(image))] = 0
        return image

    def _observe(self, observation: Any) -> Any:
        return with_image(observation, self.layout.scene_camera, self._blinded)


class Occlude(_ObservationFault):
    """Blacks out the middle of the wrist image, over a share of its height and of its width."""

    kind, needs = "occlude", "wrist_camera"

    def _covered(self, given: Array) -> Array:
        image = given.copy()
        height, width = (_nearest(self.magnitude * side) for side in image.shape[:2])
        top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
        image[top : top + height, left : left + width] = 0
        return image

    def _observe(self, observation: Any) -> Any:
        return with_image(observation, self.layout.wrist_camera, self._covered)


class Degrade(_ObservationFault):
    """Loses a share of each camera's linear resolution: a cell shows its central pixel."""

    kind, needs = "degrade", "cameras"

    def __init__(self, env: Env, magnitude: float, layout: Layout, seed: int = 0) -> None:
        super().__init__(env, magnitude, layout, seed)
        self._sources: dict[int, Array] = {}

    def _source_pixels(self, side: int) -> Array:
        if side not in self._sources:
            cells = max(1, _nearest((1 - self.magnitude) * side))
            cell = (2 * np.arange(side) + 1) * cells // (2 * side)
            self._sources[side] = (2 * cell + 1) * side // (2 * cells)
        return self._sources[side]

    def _degraded(self, image: Array) -> Array:
        rows, columns = map(self._source_pixels, image.shape[:2])
        return image.take(columns, axis=1).take(rows, axis=0)

    def _observe(self, observation: Any) -> Any:
        for camera in self.layout.cameras:
            observation = with_image(observation, camera, self._degraded)
        return observation


class Dropout(_ObservationFault):
    """With this probability, repeats the observation that the policy last looked at."""

    kind = "dropout"

    def _begin(self, observation: Any) -> Any:
        self._last, self._steps = snapshot(observation), 0
        return observation

    def _observe(self, observation: Any) -> Any:
        self._steps += 1
        if self._steps % self.layout.chunk_steps:
            return observation
        if self._rng.random() < self.magnitude:
            return snapshot(self._last)
        return self._begin(observation)


class Lag(_ObservationFault):
    """Delays observations by this many seconds, to the nearest step. The first fills the wait."""

    kind, largest = "lag", math.inf

    @property
    def delay_steps(self) -> int:
        return _nearest(self.magnitude * self.layout.steps_per_second)

    def _begin(self, observation: Any) -> Any:
        self._first = snapshot(observation)
        self._in_transit: deque[Any] = deque()
        return observation

    def _observe(self, observation: Any) -> Any:
        self._in_transit.append(snapshot(observation))
        if len(self._in_transit) > self.delay_steps:
            return self._in_transit.popleft()
        return snapshot(self._first)


class _ActionFault(Fault):
    """Acts on the command that the robot would carry out: one within the action space."""

    def __init__(self, env: Env, magnitude: float, layout: Layout, seed: int = 0) -> None:
        super().__init__(env, magnitude, layout, seed)
        # LIBERO's environments declare no space. Their commands run from -1 to 1.
        usual = gym.spaces.Box(-1, 1, (max((*layout.pose, layout.grip or 0)) + 1,))
        space = getattr(env, "action_space", usual)
        if np.ndim(getattr(space, "low", 0)) != 1:
            raise ValueError(f"{self.kind} needs actions that are vectors. Give the env a Box")
        if max((*layout.pose, layout.grip or 0)) >= space.shape[0]:
            raise ValueError(f"the layout doesn't fit actions of length {space.shape[0]}. Mend it")
        self._bounds = list(zip(space.low.tolist(), space.high.tolist(), strict=True))

    def _bounded(self, index: int, value: float) -> float:
        low, high = self._bounds[index]
        return float(low if value < low else high if value > high else value)

    def step(self, action: Any) -> Any:
        # Python's floats: on so few numbers they are several times quicker than NumPy's.
        given = np.asarray(action)
        command = given.tolist()
        self._alter(command)
        return self.env.step(np.array(command, given.dtype if given.dtype.kind == "f" else float))

    def _alter(self, command: list[float]) -> None:
        for index in self.layout.pose:
            command[index] = self._bounded(index, self._move(self._bounded(index, command[index])))

    def _move(self, delta: float) -> float:
        raise NotImplementedError


class Coarse(_ActionFault):
    """Rounds each pose delta to a grid of this step."""

    kind, needs, largest = "coarse", "pose", math.inf

    def _move(self, delta: float) -> float:
        return delta - math.remainder(delta, self.magnitude) if self.magnitude else delta


class Unsteady(_ActionFault):
    """Adds Gaussian noise of this SD to each pose delta."""

    kind, needs, largest = "unsteady", "pose", math.inf

    def _move(self, delta: float) -> float:
        return delta + self.magnitude * self._rng.standard_normal()


class Sluggish(_ActionFault):
    """Removes a share of each pose delta."""

    kind, needs = "sluggish", "pose"

    def _move(self, delta: float) -> float:
        return delta * (1 - self.magnitude)


class WeakGrip(_ActionFault):
    """Removes a share of each closing command. Opening is left alone."""

    kind, needs = "weak-grip", "grip"

    def _alter(self, command: list[float]) -> None:
        grip = self.layout.grip
        if grip is not None and command[grip] * self.layout.closing_sign > 0:
            command[grip] = self._bounded(grip, command[grip]) * (1 - self.magnitude)


class Myopic(Fault):
    """Truncates the episode when a share of its step budget is left. One step is always taken."""

    kind = "myopic"

    def _begin(self, observation: Any) -> Any:
        self._steps_left = _nearest((1 - self.magnitude) * self.layout.step_budget)
        return observation

    def step(self, action: Any) -> Transition:
        observation, reward, *flags, info = self.env.step(action)
        self._steps_left -= 1
        if self._steps_left <= 0 and len(flags) == 2:
            flags[1] = True
        elif self._steps_left <= 0:
            # LIBERO's one flag means success, so raising it would make a script count one.
            flags[0] = flags[0] or not hasattr(self.env, "check_success")
            info = {**info, TRUNCATED_KEY: True}
        return (observation, reward, *flags, info)


_FAULTS = (Blind, Occlude, Degrade, Dropout, Lag, Coarse, Unsteady, Sluggish, WeakGrip, Myopic)
FAULTS: dict[str, type[Fault]] = {fault.kind: fault for fault in _FAULTS}


def fault_of(kind: str) -> type[Fault]:
    if kind not in FAULTS:
        raise ValueError(f"no fault is of the kind {quote(kind)}. {suggest(kind, FAULTS)}")
    return FAULTS[kind]


def with_fault(env: Env, kind: str, magnitude: float, layout: Layout, seed: int = 0) -> Env:
    """`env` under the fault that a catalogue calls `kind`.

    Args:
        env: Gymnasium's, Gym's or LIBERO's.
        kind: Such as "lag" or "unsteady".
        magnitude: In that fault's units.
        layout: Where the environment keeps its cameras, motion commands and grip.
        seed: Of the fault's noise.

    Returns:
        A wrapper, whose `reset` and `step` answer in the style of `env`.

    Raises:
        ValueError: The kind or magnitude is unknown, or the layout has nothing for it to act on.

    Example:
        >>> layout = Layout(steps_per_second=20, step_budget=4, pose=(0,))
        >>> env = with_fault(gym.make("Pendulum-v1"), "myopic", 0.5, layout)
        >>> _ = env.reset(seed=0)
        >>> [env.step([0.0])[3] for _ in range(2)]
        [False, True]
    """
    return fault_of(kind)(env, magnitude, layout, seed)
