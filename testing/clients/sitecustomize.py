"""Does for Python what ../loopback-only.js does for Node. Python loads it from PYTHONPATH."""

import os
import sys
from typing import Any


def refuse_other_hosts(event: str, args: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo" and args[0] not in ("127.0.0.1", "localhost", "::1"):
        with open(os.environ["BLOCKED_LOG"], "a") as log:
            print(args[0], file=log)
        raise OSError(f"blocked a connection to {args[0]}")


sys.addaudithook(refuse_other_hosts)
