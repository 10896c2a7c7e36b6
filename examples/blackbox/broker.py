"""An adapter for a real Mosquitto broker, which it starts on a free loopback port.

The inputs drive a robot, which has a last will, and an operator, who may subscribe to the robot's status. The output
is what the operator received. A ping after each input shows when the broker has finished, so nothing waits on a timer.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time

from protocol import serve

CONNECT, PUBLISH, SUBSCRIBE, UNSUBSCRIBE, PING, PONG, DISCONNECT = 0x10, 0x30, 0x82, 0xA2, 0xC0, 0xD0, 0xE0
RETAIN, CLEAN, RETAINED_WILL = 0x01, 0x02, 0x24
INPUTS = ["connect", "announce", "retract", "disconnect", "crash", "subscribe", "unsubscribe"]


def text(word: str) -> bytes:
    return len(word).to_bytes(2, "big") + word.encode()


TOPIC = text("robot/status")


class Client:
    """Just enough of MQTT 3.1.1, for packets under 128 bytes."""

    def __init__(self, port: int, name: str, will: str | None = None) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        flags, tail = (CLEAN | RETAINED_WILL, TOPIC + text(will)) if will else (CLEAN, b"")
        self.send(CONNECT, text("MQTT") + bytes([4, flags, 0, 0]) + text(name) + tail)
        self.messages()

    def send(self, kind: int, body: bytes = b"") -> None:
        self.socket.sendall(bytes([kind, len(body)]) + body)

    def messages(self) -> list[str]:
        """What was published to this client, once the broker has handled all that it sent."""
        self.send(PING)
        received: list[str] = []
        while True:
            kind, length = self.socket.recv(2, socket.MSG_WAITALL)
            body = self.socket.recv(length, socket.MSG_WAITALL) if length else b""
            if kind == PONG:
                return received
            if kind & ~RETAIN == PUBLISH:
                received.append(body[len(TOPIC) :].decode() or "cleared")

    def close(self, *, politely: bool) -> None:
        if politely:
            self.send(DISCONNECT)
        else:
            self.socket.shutdown(socket.SHUT_WR)
        while self.socket.recv(256):
            pass
        self.socket.close()


class Session:
    def __init__(self, port: int) -> None:
        self.port = port
        self.operator = Client(port, "operator")
        self.robot: Client | None = None

    def reset(self) -> None:
        self.step("disconnect")
        self.operator.send(PUBLISH | RETAIN, TOPIC)
        self.step("unsubscribe")

    def step(self, command: str) -> str | None:
        if command == "subscribe":
            self.operator.send(SUBSCRIBE, b"\0\1" + TOPIC + b"\0")
        elif command == "unsubscribe":
            self.operator.send(UNSUBSCRIBE, b"\0\1" + TOPIC)
        elif command == "connect" and not self.robot:
            self.robot = Client(self.port, "robot", will="lost")
        elif command == "connect" or not self.robot:
            return None
        elif command in ("announce", "retract"):
            self.robot.send(PUBLISH | RETAIN, TOPIC + (b"online" if command == "announce" else b""))
            self.robot.messages()
        else:
            self.robot.close(politely=command == "disconnect")
            self.robot = None
        return " ".join(self.operator.messages()) or "nothing"


def connect(port: int) -> Session:
    for _ in range(200):
        try:
            return Session(port)
        except ConnectionRefusedError:
            time.sleep(0.02)
    raise SystemExit("the broker did not start")


def main() -> None:
    program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
    if not program:
        raise SystemExit("install mosquitto")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.NamedTemporaryFile("w") as settings:
        print(f"listener {port} 127.0.0.1", "allow_anonymous true", "set_tcp_nodelay true", sep="\n", file=settings)
        print("log_dest none", file=settings, flush=True)
        with subprocess.Popen([program, "-c", settings.name], stdin=subprocess.DEVNULL) as broker:
            try:
                session = connect(port)
                serve(INPUTS, session.reset, session.step)
            finally:
                broker.terminate()


if __name__ == "__main__":
    main()
