"""The message types and the polling loop that the ROS 2 test scripts share."""

import time
from dataclasses import dataclass

from cyclonedds.idl import IdlStruct, types


@dataclass
class Float64(IdlStruct, typename="std_msgs::msg::dds_::Float64_"):
    data: types.float64


@dataclass
class String(IdlStruct, typename="std_msgs::msg::dds_::String_"):
    data: str


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out after 60 s"
        time.sleep(0.02)
