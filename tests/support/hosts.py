"""Hosts on a network of their own, in Linux's network namespaces. None can reach any other network.

A namespace has no name, and lasts only while this process holds it open or something runs in it.
"""

import ctypes
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

from tests.support.servers import program

_CLONE_NEWNET, _OWN_NAMESPACE = 0x40000000, "/proc/thread-self/ns/net"


def _call(name, *arguments):
    """Python has `os.setns` and `os.unshare` only from 3.12 on. They act on the calling thread."""
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


@contextmanager
def _returning():
    with open(_OWN_NAMESPACE) as before:
        try:
            yield
        finally:
            _call("setns", before.fileno(), _CLONE_NEWNET)


@dataclass(frozen=True)
class Host:
    namespace: str
    number: int

    @property
    def address(self):
        return f"192.0.2.{self.number}"  # These addresses are reserved for examples.

    def enter(self):
        with open(self.namespace) as namespace:
            _call("setns", namespace.fileno(), _CLONE_NEWNET)

    @contextmanager
    def entered(self):
        """The sockets, threads and processes that this thread makes meanwhile are on this host."""
        with _returning():
            self.enter()
            yield

    def ip(self, *commands):
        with self.entered():
            script = "\n".join(commands).encode()
            subprocess.run([program("ip"), "-batch", "-"], input=script, check=True)


class Network:
    """The thread that enters this is on the switch, from which it reaches every host."""

    def __enter__(self):
        if sys.platform != "linux" or os.geteuid() != 0:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("This needs root on Linux.")
        with ExitStack() as self._opened:
            self._count = 0
            self._switch = self._new_namespace()
            self._switch.ip(
                "link add name switch type bridge",
                f"address add {self._switch.address}/24 dev switch",
                "link set switch up",
            )
            self._opened.enter_context(self._switch.entered())
            self._opened = self._opened.pop_all()
        return self

    def __exit__(self, *_):
        self._opened.close()

    def _new_namespace(self):
        with _returning():
            _call("unshare", _CLONE_NEWNET)
            descriptor = os.open(_OWN_NAMESPACE, os.O_RDONLY)
        self._opened.callback(os.close, descriptor)
        self._count += 1
        host = Host(f"/proc/{os.getpid()}/fd/{descriptor}", self._count)
        host.ip("link set lo up")
        return host

    def add_host(self):
        host = self._new_namespace()
        self._switch.ip(
            f"link add name port{host.number} type veth peer name eth0 netns {host.namespace}",
            f"link set port{host.number} master switch up",
        )
        host.ip(f"address add {host.address}/24 dev eth0", "link set eth0 up")
        return host

    def cut_off(self, host):
        self._switch.ip(f"link set port{host.number} down")

    def reconnect(self, host):
        self._switch.ip(f"link set port{host.number} up")
