"""Where a benchmark keeps its cameras, motion commands and grip."""

from dataclasses import dataclass, replace

Key = str | tuple[str, ...]
"""A key of the observation or, in a nested one, the keys that lead to a value."""


@dataclass(frozen=True)
class Layout:
    """What the faults need to know of an environment. Images are height x width x channels."""

    steps_per_second: float
    step_budget: int
    pose: tuple[int, ...]
    """The action's indices that hold pose deltas."""
    grip: int | None = None
    """The action's index that holds the grip command."""
    closing_sign: float = 1.0
    scene_camera: Key | None = None
    """The scene image's key in the observation."""
    wrist_camera: Key | None = None
    far_side_first: bool = True
    """The scene image's first rows show the far side. False for images that are upside down."""
    chunk_steps: int = 1
    """The policy looks at every such observation, and plans the steps between."""

    @property
    def cameras(self) -> tuple[Key, ...]:
        return tuple(key for key in (self.scene_camera, self.wrist_camera) if key is not None)


LIBERO = Layout(
    steps_per_second=20,
    step_budget=600,
    pose=(0, 1, 2, 3, 4, 5),
    grip=6,
    scene_camera="agentview_image",
    wrist_camera="robot0_eye_in_hand_image",
    far_side_first=False,  # robosuite hands over OpenGL's rows, bottom first
)
LEROBOT_LIBERO = replace(
    LIBERO, scene_camera=("pixels", "image"), wrist_camera=("pixels", "image2")
)
METAWORLD = Layout(steps_per_second=80, step_budget=500, pose=(0, 1, 2), grip=3)
