"""Sends batches of requests, and prints a hash of the replies. Usage: client.py SOCKET FILE COUNT

The file's batches are sent over and over. They are ready-made, so that the client keeps up.
"""

import itertools
import socket
import sys
import time
import zlib

END_OF_BATCH = b"*1\r\n$4\r\nPING\r\n"


def connect(path: str) -> socket.socket:
    server = socket.socket(socket.AF_UNIX)
    for _ in range(6000):
        if not server.connect_ex(path):
            return server
        time.sleep(0.05)
    sys.exit(f"no server at {path}")


def main() -> None:
    with open(sys.argv[2], "rb") as file:
        batches = [batch + END_OF_BATCH for batch in file.read().split(END_OF_BATCH)[:-1]]
    server, check = connect(sys.argv[1]), 0
    for batch in itertools.islice(itertools.cycle(batches), int(sys.argv[3])):
        server.sendall(batch)
        replies = b"\r\n"
        while not replies.endswith(b"+PONG\r\n"):
            replies += server.recv(1 << 20) or sys.exit("the server hung up")
        if b"\r\n-ERR" in replies or b"\r\n-WRONGTYPE" in replies:
            sys.exit(f"a request failed: {replies!r}")
        check = zlib.crc32(replies, check)
    print(check)


if __name__ == "__main__":
    main()
