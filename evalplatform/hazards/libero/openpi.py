"""A client for a policy that is served by openpi's websocket protocol.

openpi's own client package needs NumPy 1 and waits without limit, so it can't serve here.
"""

import os
from contextlib import ExitStack
from typing import Any

import msgpack
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from evalplatform.hazards.simulation.adapters import PolicyUnavailableError
from evalplatform.hazards.simulation.layouts import LIBERO
from evalplatform.reports.wording import shorten

KEY_VARIABLE = "EVALPLATFORM_OPENPI_KEY"
MODEL_PIXELS = 224


def _packed(array: Any) -> dict[bytes, Any]:
    fields = {b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}
    return {b"__ndarray__": True, **fields}


def _unpacked(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" not in fields:
        return fields
    return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])


def _as_in_training(image: Any) -> Any:
    """openpi's LIBERO data has each image turned by half a circle."""
    turned = Image.fromarray(np.ascontiguousarray(image[::-1, ::-1]))
    return np.asarray(turned.resize((MODEL_PIXELS, MODEL_PIXELS), Image.Resampling.BILINEAR))


def _turn_vector(quaternion: Any) -> Any:
    """Axis times angle, from 0 to a whole circle: the hand's usual angle is near half of one."""
    shortest = Rotation.from_quat(quaternion).as_rotvec()
    angle = np.linalg.norm(shortest)
    return shortest * (1 - 2 * np.pi / angle) if quaternion[3] < 0 < angle else shortest


def request_for(observation: Any, instruction: str) -> dict[str, Any]:
    hand = (
        observation["robot0_eef_pos"],
        _turn_vector(observation["robot0_eef_quat"]),
        observation["robot0_gripper_qpos"],
    )
    return {
        "observation/image": _as_in_training(observation[LIBERO.scene_camera]),
        "observation/wrist_image": _as_in_training(observation[LIBERO.wrist_camera]),
        "observation/state": np.concatenate(hand),
        "prompt": instruction,
    }


class Client:
    """One connection serves a worker's episodes. After any fault, the next call opens another."""

    def __init__(self, address: str, timeout_s: float) -> None:
        self._address, self._timeout_s = address, timeout_s
        self._connection: ClientConnection | None = None
        self._open = ExitStack()

    def _exchange(self, message: bytes) -> str | bytes:
        if self._connection is None:
            key = os.environ.get(KEY_VARIABLE)
            opening = connect(
                self._address,
                additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
                compression=None,
                max_size=None,
                open_timeout=self._timeout_s,
                close_timeout=1,
                ping_interval=None,  # the server answers no ping while its model computes
            )
            self._connection = self._open.enter_context(opening)
            self._connection.recv(self._timeout_s)  # it speaks first, of its model
        self._connection.send(message)
        return self._connection.recv(self._timeout_s)

    def _unavailable(self, cause: str) -> PolicyUnavailableError:
        self._open.close()  # or a late reply would answer the next question
        self._connection = None
        # Without its address: the message is stored with the episode, and may be sent to others.
        return PolicyUnavailableError(f"the policy's server {cause}")

    def actions(self, request: dict[str, Any]) -> Any:
        try:
            reply = self._exchange(msgpack.packb(request, default=_packed))
        except TimeoutError:
            raise self._unavailable(f"gave no answer in {self._timeout_s:g} s") from None
        except (OSError, WebSocketException) as error:
            raise self._unavailable(f"can't be reached ({error})") from None
        if isinstance(reply, str):  # its traceback
            raise self._unavailable(f"failed: {shorten(reply.strip().rpartition(chr(10))[2], 200)}")
        try:
            return msgpack.unpackb(reply, object_hook=_unpacked)["actions"]
        except (ValueError, TypeError, KeyError):
            raise self._unavailable('sent a reply without an array "actions"') from None
