"""Runs `upheld watch ros2` on one of two hosts, which are network namespaces joined by a veth pair with no route out.

The arguments are the program, or else `node SPEED` for a Cyclone DDS node that publishes `/speed` and prints `/verdicts`.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from ros2_support import Float64, String, wait_until

LOCAL_ADDRESS, REMOTE_ADDRESS = "192.0.2.1", "192.0.2.2"
LOCAL_SPEED, REMOTE_SPEED = 1.0, 3.0
ALL_PROTOCOLS = 3
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("ROS_", "CYCLONEDDS_"))}


def run_node(speed):
    participant = DomainParticipant(0)
    writer = DataWriter(participant, Topic(participant, "rt/speed", Float64))
    reader = DataReader(participant, Topic(participant, "rt/verdicts", String))
    while True:
        writer.write(Float64(speed))
        for message in reader.take(100):
            print(getattr(message, "data", ""), flush=True)
        time.sleep(0.02)


@contextlib.contextmanager
def start_process(command, output_name, variables):
    with open(output_name, "w") as output:
        process = subprocess.Popen(command, stdout=output, env=ENVIRONMENT | variables)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def start_node(name, speed, interface, multicast, peer, prefix=()):
    configuration = (
        f"<General><Interfaces><NetworkInterface name='{interface}'/></Interfaces>"
        f"<AllowMulticast>{multicast}</AllowMulticast></General>"
        "<Discovery><ParticipantIndex>auto</ParticipantIndex><SPDPInterval>200ms</SPDPInterval>"
        f"<Peers><Peer address='{peer}'/></Peers></Discovery>"
    )
    command = [*prefix, sys.executable, __file__, "node", str(speed)]
    return start_process(command, name, {"CYCLONEDDS_URI": configuration})


def start_watch(variables):
    command = [sys.argv[1], "watch", "speed.upheld", "ros2", "--publish", "/verdicts", "--every", "100ms"]
    return start_process(command, "watch", variables)


def read_lines(name):
    return [json.loads(line) for line in Path(name).read_text().split("\n")[:-1] if line]


def open_capture():
    capture = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ALL_PROTOCOLS))
    capture.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    capture.bind(("local", ALL_PROTOCOLS))
    capture.setblocking(False)
    return capture


def count_sent_datagrams(capture):
    """Counts the UDP datagrams that left for the other host since the last call."""
    count = 0
    with contextlib.suppress(BlockingIOError):
        while True:
            packet, (_, protocol, direction, *_) = capture.recvfrom(1 << 16)
            count += direction == socket.PACKET_OUTGOING and protocol == 0x0800 and packet[9] == socket.IPPROTO_UDP
    return count


def check_subnet(capture):
    with start_watch({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}):
        wait_until(lambda: count_sent_datagrams(capture) > 0)
        wait_until(lambda: read_lines("remote"))
    count_sent_datagrams(capture)


def check_localhost(variables, capture=None):
    previous_count = len(read_lines("local"))
    with start_watch(variables) as watch:
        sent_count = 0
        # 20 lines take 2 s, in which the remote node announces itself 10 times.
        while len(read_lines("local")) < previous_count + 20:
            line_count = len(read_lines("local"))
            wait_until(lambda line_count=line_count: len(read_lines("local")) > line_count)
            sent_count += count_sent_datagrams(capture) if capture else 0
        watch.send_signal(signal.SIGINT)
        assert watch.wait(60) != 1, f"{variables}: the remote speed was received"
    assert sent_count == 0, f"{variables}: {sent_count} datagrams left the host"


def check_rejected(variables, capture):
    Path("table.upheld").write_text("rule small: always x < 2\n")
    for spec, source in [("speed.upheld", "ros2"), ("table.upheld", "-")]:
        command = [sys.argv[1], "watch", spec, source, "--publish", "/verdicts"]
        result = subprocess.run(
            command,
            check=False,
            env=ENVIRONMENT | variables,
            input="time,x\n0,1\n",
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert result.returncode == 2 and any(name in result.stderr for name in variables), result
    assert count_sent_datagrams(capture) == 0, variables


def run_checks(stack):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this in a network namespace of its own"
    host = stack.enter_context(start_process(["unshare", "--net", "sh", "-c", "echo 1; exec sleep 600"], "host", {}))
    wait_until(lambda: read_lines("host"))
    remote_prefix = ["nsenter", f"--net=/proc/{host.pid}/ns/net"]
    subprocess.run(f"ip link add local type veth peer name remote netns {host.pid}".split(), check=True)
    for prefix, interface, address in [([], "local", LOCAL_ADDRESS), (remote_prefix, "remote", REMOTE_ADDRESS)]:
        for arguments in ["link set lo up", f"address add {address}/24 dev {interface}", f"link set {interface} up"]:
            subprocess.run([*prefix, "ip", *arguments.split()], check=True)
    Path("speed.upheld").write_text("rule slow: always /speed.data < 2\n")

    # Since Iron, a node with the range LOCALHOST keeps its usual interface, and has localhost as its only peer.
    with start_node("local", LOCAL_SPEED, "local", "false", "localhost"):
        check_localhost({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"})

    # The remote node uses multicast, and also has this host as a static peer.
    stack.enter_context(start_node("remote", REMOTE_SPEED, "remote", "true", LOCAL_ADDRESS, remote_prefix))
    capture = open_capture()
    check_subnet(capture)
    check_rejected({"ROS_SECURITY_ENABLE": "true", "ROS_SECURITY_STRATEGY": "Enforce"}, capture)
    check_rejected({"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}, capture)
    with start_node("local", LOCAL_SPEED, "lo", "false", "localhost"):
        check_localhost({"ROS_LOCALHOST_ONLY": "1"}, capture)
        check_localhost({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, capture)


if sys.argv[1] == "node":
    run_node(float(sys.argv[2]))
else:
    with contextlib.ExitStack() as exit_stack:
        run_checks(exit_stack)
