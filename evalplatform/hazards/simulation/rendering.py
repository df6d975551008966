"""Choosing how MuJoCo renders without a display."""

import os
import sys
from ctypes.util import find_library

from evalplatform.advice import Setting
from evalplatform.errors import InputError

OPTIONS_PLACE = Setting("campaign.options")


def choose_renderer(is_needed: bool) -> None:
    """MuJoCo reads the choice once, on import, and its default needs a display."""
    if sys.platform != "linux" or "MUJOCO_GL" in os.environ:
        return
    for backend, library in (("osmesa", "OSMesa"), ("egl", "EGL")):
        if find_library(library):
            os.environ["MUJOCO_GL"] = backend
            return
    if is_needed:
        fix = "Install one, as in apt install libosmesa6."
        raise InputError(OPTIONS_PLACE, "the policy's cameras need OSMesa or EGL to render", fix)
