"""Prints the count and the maximum of one field of a flight log: read_flight_log.py LOG TOPIC FIELD

Each reader is told which topic is wanted, so that it may skip the others.
"""

import importlib
import sys

path, topic, field = sys.argv[1:]
if path.endswith(".ulg"):
    values = importlib.import_module("pyulog").ULog(path, [topic]).get_dataset(topic).data[field]
    print(len(values), values.max())
else:
    log = importlib.import_module("pymavlink.DFReader").DFReader_binary(path)
    found = [getattr(message, field) for message in iter(lambda: log.recv_match(type=topic), None)]
    print(len(found), max(found))
