"""A warehouse robot of 1,024 states: 16 by 16 cells, holding a parcel or not, on a valuable order or not.

Nobody on the floor should be able to tell a valuable order. But when the robot carries one north along aisle 13, it
slows down. `warehouse.py --fixed` slows down there with every parcel, and has 512 states.
"""

import sys

from protocol import Symbol, serve

SIZE = 16
MOVES = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
INPUTS: list[dict[str, str | bool]] = [{"command": name, "valuable": False} for name in (*MOVES, "grip", "order")]
INPUTS.append({"command": "order", "valuable": True})


class Robot:
    def __init__(self, fixed: bool) -> None:
        self.fixed = fixed
        self.reset()

    def reset(self) -> None:
        self.x, self.y, self.holding, self.valuable = 0, 0, False, False

    def step(self, request: dict[str, str | bool]) -> Symbol | None:
        command = str(request["command"])
        dx, dy = MOVES.get(command, (0, 0))
        if not (0 <= self.x + dx < SIZE and 0 <= self.y + dy < SIZE):
            return None
        self.x, self.y = self.x + dx, self.y + dy
        self.holding ^= command == "grip"
        if command == "order":
            self.valuable = bool(request["valuable"])
        slow = command == "north" and self.x == 13 and self.holding and (self.valuable or self.fixed)
        return {"x": self.x, "y": self.y, "holding": self.holding, "slow": slow}


if __name__ == "__main__":
    robot = Robot(fixed="--fixed" in sys.argv)
    serve(INPUTS, robot.reset, robot.step)
