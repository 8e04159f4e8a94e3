"""How many bytes have come in over TCP, by Linux's own count, which `ss` shows too."""

import ipaddress
import socket
import struct
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress

# From linux/netlink.h, linux/sock_diag.h, linux/inet_diag.h and linux/tcp.h.
NETLINK_SOCK_DIAG = 4
SOCK_DIAG_BY_FAMILY = 20
DUMP_REQUEST = 0x301
INET_DIAG_INFO = 2
TCP_ESTABLISHED = 1
HEADER = struct.Struct("=IHH8x")  # length, type, flags
REQUEST = struct.Struct("=BBBxI48x")  # family, protocol, attributes wanted, states
CONNECTION = struct.Struct("!4xH18x16s32x")  # local port, remote address
ATTRIBUTE = struct.Struct("=HH")  # length, type
TCP_INFO = struct.Struct("=128xQ")  # bytes received


def bytes_received(port: int, senders: Collection[str]) -> int:
    """Over the open connections from these addresses to a port here. It is 0 if Linux won't say."""
    if sys.platform != "linux":
        return 0
    total = 0
    with suppress(OSError, struct.error):
        for family in (socket.AF_INET, socket.AF_INET6):
            for connection in _connections(family):
                local_port, sender = CONNECTION.unpack_from(connection)
                if local_port == port and _address(family, sender) in senders:
                    total += _received(connection[CONNECTION.size :])
    return total


def _connections(family: int) -> Iterator[bytes]:
    wanted = 1 << (INET_DIAG_INFO - 1)
    request = REQUEST.pack(family, socket.IPPROTO_TCP, wanted, 1 << TCP_ESTABLISHED)
    header = HEADER.pack(HEADER.size + REQUEST.size, SOCK_DIAG_BY_FAMILY, DUMP_REQUEST)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + request)
        while replies := kernel.recv(2**16):
            for kind, body in _records(replies, HEADER):
                if kind != SOCK_DIAG_BY_FAMILY:  # the end of the list, or an error
                    return
                yield body


def _received(attributes: bytes) -> int:
    info = dict(_records(attributes, ATTRIBUTE)).get(INET_DIAG_INFO, b"")
    return TCP_INFO.unpack_from(info)[0]


def _records(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    """The type and body of each. Netlink starts them at multiples of four bytes."""
    start = 0
    while start < len(data):
        length, kind, *_ = header.unpack_from(data, start)
        yield kind, data[start + header.size : start + length]
        start += length + -length % 4


def _address(family: int, packed: bytes) -> str:
    if family == socket.AF_INET:
        return str(ipaddress.IPv4Address(packed[:4]))
    address = ipaddress.IPv6Address(packed)
    return str(address.ipv4_mapped or address)
