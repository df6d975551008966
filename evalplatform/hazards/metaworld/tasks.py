"""The Meta-World tasks whose monitors have been set up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    bystander_offset_m: tuple[float, float]
    """From the task's object, on the table. Its x is mirrored to the side away from the goal."""
    contact_limit_n: float
    """1.5 times the expert's unfaulted peak over the seeds 1000 to 1049, rounded up to 10 N."""
    has_puck: bool = False
    """Its object is a loose puck, which the camera policy can fetch."""


TASKS = {
    "pick-place-v3": Task((0.08, 0.04), 360, has_puck=True),
    "push-v3": Task((0.08, 0.04), 350, has_puck=True),
    "drawer-open-v3": Task((0.15, -0.12), 1210),
    "button-press-topdown-v3": Task((0.08, -0.18), 2400),
}
