"""Runs first in each Python process of an agent, and does what preload.cjs does for Node.

Each module is patched when the agent imports it, so a process pays only for what it uses.
"""

# ruff: noqa: ANN401 - the patches wrap modules that this file must not import.

from __future__ import annotations

import _socket
import _thread
import gc
import json
import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

TEXT = os.environ.get("LOOP_BENCH_SEAL", "")
SEAL = json.loads(TEXT or "{}")
# An outside host is never looked up. It gets an address on loopback, by which connect knows it.
STAND_INS: dict[str, str] = {}
ALLOWED_ADDRESSES: set[str] = set()


def outside_name(host: Any, port: Any) -> str | None:
    """Gives the name of the host if the connection must go to the seal."""
    name = (host.decode() if isinstance(host, bytes) else host or "").rstrip(".")
    name = STAND_INS.get(name, name)
    target = f"{name}:{port if str(port).isdigit() else ''}"
    return (
        None
        if name in ALLOWED_ADDRESSES or re.match(SEAL["direct"], target, re.IGNORECASE)
        else name
    )


def patch_socket(socket: Any) -> None:
    look_up = socket.getaddrinfo
    plain = socket.socket.__base__
    numbers: dict[str, int] = {}

    def getaddrinfo(
        host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
    ) -> Any:
        name = outside_name(host, port)
        if name is None:
            found = look_up(host, port, family, type, proto, flags)
            addresses = {entry[4][0] for entry in found}
            ALLOWED_ADDRESSES.update(one for one in addresses if outside_name(one, None))
            return found
        number = numbers.setdefault(name, len(numbers) + 1)
        address = f"127.77.{number // 256 % 256}.{number % 256}"
        STAND_INS[address] = name
        # With a client's flags, a machine that is offline would find no address.
        return look_up(address, port, socket.AF_INET, type, proto)

    def sealed(connect: Callable[..., Any], success: int | None) -> Callable[..., Any]:
        def connect_sealed(self: Any, address: Any) -> Any:
            is_tcp = self.type == socket.SOCK_STREAM and isinstance(address, tuple)
            name = outside_name(*address[:2]) if is_tcp else None
            if name is None:
                return connect(self, address)
            target = f"[{name}]:{address[1]}" if ":" in name else f"{name}:{address[1]}"
            seal = "::ffff:127.0.0.1" if self.family == socket.AF_INET6 else "127.0.0.1"
            timeout = self.gettimeout()
            self.settimeout(None)
            plain.connect(self, (seal, SEAL["port"]))
            plain.sendall(self, f"CONNECT {target} HTTP/1.1\r\nsilent: 1\r\n\r\n".encode())
            self.settimeout(timeout)
            return success

        return connect_sealed

    socket.getaddrinfo = getaddrinfo
    socket.gethostbyname = lambda host: getaddrinfo(host, None, socket.AF_INET)[0][4][0]
    socket.socket.connect = sealed(plain.connect, None)
    socket.socket.connect_ex = sealed(plain.connect_ex, 0)


def patch_ssl(ssl: Any) -> None:
    """A client that names its own authorities, as with certifi, trusts the run's too."""
    load = ssl.SSLContext.load_verify_locations

    def load_verify_locations(self: Any, *args: Any, **kwargs: Any) -> None:
        load(self, *args, **kwargs)
        load(self, SEAL["certificate"])

    ssl.SSLContext.load_verify_locations = load_verify_locations


def with_sealed_child(start: Callable[..., Any]) -> Callable[..., Any]:
    def start_sealed(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get("env") is not None:
            env = {**kwargs["env"], **SEAL["variables"], "LOOP_BENCH_SEAL": TEXT}
            for name, prefix in SEAL["prefixes"].items():
                own, hook = env.get(name, ""), prefix[:-1]
                if hook not in own:
                    env[name] = prefix + own if own else hook
            kwargs["env"] = env
        return start(*args, **kwargs)

    return start_sealed


def patch_subprocess(subprocess: Any) -> None:
    subprocess.Popen.__init__ = with_sealed_child(subprocess.Popen.__init__)


def patch_uvloop(uvloop: Any) -> None:
    """uvloop looks hosts up, connects and starts children in C."""
    import socket

    loop = uvloop.Loop
    create = loop.create_connection

    def create_connection(
        self: Any, factory: Any, host: Any = None, port: Any = None, **kwargs: Any
    ) -> Any:
        name = outside_name(host, port)
        if name is None:
            return create(self, factory, host, port, **kwargs)
        if kwargs.get("ssl"):
            kwargs["server_hostname"] = kwargs.get("server_hostname") or name
        kwargs["sock"] = socket.create_connection((name, port))
        return create(self, factory, **kwargs)

    async def getaddrinfo(self: Any, *args: Any, **kwargs: Any) -> Any:
        return await self.run_in_executor(None, lambda: socket.getaddrinfo(*args, **kwargs))

    loop.create_connection = create_connection
    loop.getaddrinfo = getaddrinfo
    loop.subprocess_exec = with_sealed_child(loop.subprocess_exec)
    loop.subprocess_shell = with_sealed_child(loop.subprocess_shell)


def patch_aiohttp(resolver: Any) -> None:
    """With aiodns installed, aiohttp would look hosts up in C."""
    resolver.DefaultResolver = resolver.ThreadedResolver


PATCHES: dict[str, Callable[[Any], None]] = {
    "socket": patch_socket,
    "ssl": patch_ssl,
    "subprocess": patch_subprocess,
    "uvloop": patch_uvloop,
    "aiohttp.resolver": patch_aiohttp,
}


class PatchingFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in PATCHES else None
        if spec:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                PATCHES[name](module)

            spec.loader.exec_module = exec_module
        return spec  # type: ignore[no-any-return]


def seal() -> None:
    sys.meta_path.insert(0, PatchingFinder())
    for name in PATCHES.keys() & sys.modules.keys():
        PATCHES[name](sys.modules[name])
    # httpx sets up TLS again for each proxy variable, so only code in C goes on seeing them.
    for name in SEAL["variables"]:
        if name.upper().endswith("_PROXY") and name in os.environ and not SEAL["hasProxy"]:
            os.putenv(name, os.environ.pop(name))


def offer_collection() -> None:
    """Collects all garbage when core/process-tree.ts connects, as it does before a timed trial.

    A collection that the imports have made due takes as long as many turns, and would otherwise
    fall into one commit's trial and not the other's.
    """
    name = f"\0loop-bench-heap-{os.getpid()}".encode()
    listener: Any = _socket.socket(_socket.AF_UNIX)

    def serve() -> None:
        # A daemon closes every descriptor, and the number may then go to a socket of its own.
        try:
            while listener.getsockname() == name:
                asker, _ = listener._accept()
                gc.collect()
                os.close(asker)
        except OSError:
            pass
        listener.detach()

    try:
        listener.bind(name)
    except OSError:
        return  # A process in another namespace has the same id.
    listener.listen()
    listener.setblocking(True)
    _thread.start_new_thread(serve, ())


def import_from_copy(original: str, copy: str) -> None:
    """A package that was installed with `pip install -e` leads to the user's own folder."""

    def moved(path: str) -> str:
        is_own = (path + os.sep).startswith(original + os.sep)
        is_python = path.startswith((sys.prefix, sys.base_prefix))
        return copy + path[len(original) :] if is_own and not is_python else path

    sys.path[:] = map(moved, sys.path)
    for name, finder in list(sys.modules.items()):
        mapping = getattr(finder, "MAPPING", {}) if name.startswith("__editable__") else {}
        mapping.update({package: moved(path) for package, path in mapping.items()})


def run_other_sitecustomize() -> None:
    """Python runs only the first file of this name."""
    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    spec = PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if SEAL:
    seal()
    if sys.platform == "linux":
        offer_collection()
        os.register_at_fork(after_in_child=offer_collection)
if "LOOP_BENCH_COPY" in os.environ:
    import_from_copy(*json.loads(os.environ["LOOP_BENCH_COPY"]))
run_other_sitecustomize()
