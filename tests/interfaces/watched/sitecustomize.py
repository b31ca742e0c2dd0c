"""On the path of a service under test: it says which hosts that process reaches for, and where it writes."""

import os
import sys


def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        say("reaches", arguments[1][0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        say("reaches", arguments[0])
    elif event in ("sqlite3.connect", "os.mkdir") or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        say("writes", arguments[0])


def say(verb, place):
    os.write(2, f"\nwatched: {verb} {place}\n".encode(errors="replace"))


sys.addaudithook(watch)
