"""Plays a robot with Cyclone DDS while `upheld watch` listens. It runs only where loopback is the one network."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from ros2_support import Float64, String, wait_until

assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this in a network namespace of its own"
subprocess.run(["ip", "link", "set", "lo", "up", "multicast", "on"], check=True)
os.environ.pop("ROS_DOMAIN_ID", None)

RELIABLE = Policy.Reliability.Reliable(10**9)
KEEP = Policy.History.KeepLast(1000)


@dataclass
class Cell(IdlStruct, typename="pack::msg::dds_::Cell_"):
    sec: types.int32
    nanosec: types.uint32
    frame_id: str
    volts: types.sequence[types.float32]


Path("pack/msg").mkdir(parents=True)
Path("pack/msg/Cell.msg").write_text("std_msgs/Header header\nfloat32[] volts\n")
participant = DomainParticipant(0)


def writer(topic, kind, *policies):
    return DataWriter(participant, Topic(participant, f"rt{topic}", kind), Qos(KEEP, *policies))


def start(spec, *options):
    Path("live.upheld").write_text(spec)
    command = [sys.argv[1], "watch", "live.upheld", "ros2", "--msg-path", ".", *options]
    with open("lines", "w") as lines:
        return subprocess.Popen(command, stdout=lines, stderr=subprocess.PIPE, text=True)


def said(rule, verdict):
    lines = [json.loads(line) for line in Path("lines").read_text().split("\n")[:-1]]
    return [line for line in lines if (line["rule"], line["verdict"]) == (rule, verdict)]


def stop(watch):
    watch.send_signal(signal.SIGINT)
    summary = watch.communicate(timeout=60)[1]
    print(summary)
    return summary


def by_arrival():
    speed = writer("/speed", Float64, Policy.Reliability.BestEffort)
    mode = writer("/mode", String, RELIABLE, Policy.Durability.TransientLocal)
    mode.write(String("auto"))
    verdicts = DataReader(participant, Topic(participant, "rt/verdicts", String), Qos(RELIABLE, Policy.History.KeepAll))
    wait_until(lambda: said("slow", "upheld") or speed.write(Float64(1.0)))
    speed.write(Float64(3.0))
    speed.write(Float64(1.0))
    wait_until(lambda: said("slow", "violated") and said("alive", "violated") and said("auto", "upheld"))
    assert not said("charged", "upheld")

    cell = writer("/cell", Cell, RELIABLE)
    wait_until(lambda: said("charged", "upheld") or cell.write(Cell(0, 0, "pack", [3.5, 4.0])))
    heard = lambda: [json.loads(message.data) for message in verdicts.take(10_000) if isinstance(message, String)]
    wait_until(lambda: any(line["rule"] == "charged" for line in heard()))


def by_header():
    cell = writer("/stamped", Cell, RELIABLE)
    wait_until(lambda: cell.get_matched_subscriptions())
    time.sleep(1)
    for tenths, volts in [(0, 4), (2, 4), (1, 2), (3, 4), (30, 4)]:
        cell.write(Cell(100 + tenths // 10, tenths % 10 * 10**8, "pack", [volts]))
    wait_until(lambda: said("full", "violated"))
    assert next((line["from"], line["decided_at"]) for line in said("full", "violated")) == (100.1, 100.1)


def in_a_burst():
    counter = DataWriter(participant, Topic(participant, "rt/count", Float64), Qos(RELIABLE, Policy.History.KeepAll))
    wait_until(lambda: said("counts", "upheld") or counter.write(Float64(0.0)))
    for number in range(1, 1501):
        counter.write(Float64(number))
    wait_until(lambda: said("reaches", "upheld"))


def while_a_rule_waits():
    camera = writer("/camera/left", Float64, RELIABLE)
    wait_until(lambda: camera.get_matched_subscriptions())
    time.sleep(1)
    for value in [9.0, 1.0]:
        camera.write(Float64(value))
    time.sleep(0.5)
    late = writer("/late", Float64, RELIABLE)
    wait_until(lambda: said("both", "violated") or late.write(Float64(1.0)))


def with_two_types():
    number = writer("/twice", Float64, RELIABLE)
    wait_until(lambda: said("small", "upheld") or number.write(Float64(1.0)))
    stranger = DomainParticipant(0)
    text = DataWriter(stranger, Topic(stranger, "rt/twice", String), Qos(KEEP, RELIABLE))
    for _ in range(20):
        text.write(String("eight or more"))
        time.sleep(0.1)


def latched_last():
    cell = writer("/moving", Cell, RELIABLE)
    alarm = writer("/alarm", Cell, RELIABLE, Policy.Durability.TransientLocal)
    wait_until(lambda: cell.get_matched_subscriptions() and alarm.get_matched_subscriptions())
    time.sleep(1)
    for second in [100, 101]:
        cell.write(Cell(second, 0, "pack", [4]))
    time.sleep(0.2)
    alarm.write(Cell(101, 0, "pack", [4]))
    time.sleep(1)


def scene(play, code, fragments, spec, *options):
    watch = start(spec, *options)
    try:
        play()
    finally:
        summary = stop(watch)
    assert watch.returncode == code
    assert all(fragment in summary for fragment in fragments)


SPEC = """
rule slow: always /speed.data < 2
rule alive: always age(/speed) < 500ms
rule auto: always /mode.data == "auto"
rule charged: always min(/cell.volts) > 3
hold /cell
"""
scene(by_arrival, 1, ["/speed.data was 3", "✓ auto", "✓ charged"], SPEC, "--publish", "/verdicts")
STAMPED = "clock header\nrule full: always min(/stamped.volts) > 3\nrule typo: always /stampd.volts[0] > 3"
scene(by_header, 2, ["✗ full", "did you mean `/stamped`"], STAMPED)
COUNTED = """
rule counts: always /count.data <= previous(/count.data) + 1
rule reaches: eventually /count.data == 1500
"""
scene(in_a_burst, 0, ["2 upheld"], COUNTED)
WAITING = "rule both: (for c in /camera/*: always c.data < 2) and always /late.data < 2"
scene(while_a_rule_waits, 1, ["was 9"], WAITING)
scene(with_two_types, 2, ["published both as"], "rule small: always /twice.data < 2")
ALARMED = "clock header\nrule calm: never (arrives(/alarm) and min(/moving.volts) > 3)"
scene(latched_last, 1, ["✗ calm"], ALARMED, "--silence", "never")
