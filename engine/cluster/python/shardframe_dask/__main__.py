"""What a program starts: its socket is standard input, and the argument a folder to delete."""

import os
import shutil
import socket
import sys

from .bridge import serve
from .channel import Channel

if __name__ == "__main__":
    # The workers of a local cluster must not inherit the socket, or it would outlive this process.
    channel = Channel(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    serve(channel, tidy_up=lambda: shutil.rmtree(sys.argv[1], ignore_errors=True))
