"""Keeps clients off the network."""

import os
import shutil
import socket
import sys


def require_loopback_only() -> None:
    names = [name for _, name in socket.if_nameindex()]
    if names != ["lo"]:
        raise RuntimeError(
            f"a client may only start where loopback is the only interface, not {names}; "
            "run this program through `python3 -m harness`"
        )


def execute_isolated(command: list[str]) -> None:
    path = os.environ.get("PATH", os.defpath)
    ip = shutil.which("ip", path=f"{path}:/usr/sbin:/sbin")
    if ip is None:
        sys.exit("`ip` (iproute2) is needed to bring loopback up")
    # Only root may make a network namespace; others become root of a user namespace.
    flags = ["-n"] if os.geteuid() == 0 else ["-r", "-n"]
    start = ["sh", "-c", '"$0" link set lo up && exec "$@"', ip, *command]
    os.execvpe("unshare", ["unshare", *flags, *start], {"PATH": path})
