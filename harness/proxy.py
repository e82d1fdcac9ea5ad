"""A network path to PostgreSQL that can fall silent, with every connection left open."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """While it is paused, all that is sent is kept, to be delivered on `resume`."""

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._flowing, self._trigger = threading.Event(), None
        self._flowing.set()
        self._sockets = [self._listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, direct_url):
        return direct_url.replace(f":{self._target[1]}/", f":{self.port}/")

    def pause(self):
        self._flowing.clear()

    def pause_before(self, text, after):
        """Pause when a connection that has sent the bytes `after` is about to deliver `text`."""
        self._trigger = text, after

    @property
    def is_paused(self):
        return not self._flowing.is_set()

    def resume(self):
        self._flowing.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.resume()
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                for ends in (client, server, True), (server, client, False):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, destination, to_server):
        is_armed = False
        with suppress(OSError):
            while data := source.recv(2**16):
                if to_server and (trigger := self._trigger):
                    is_armed = is_armed or trigger[1] in data
                    if is_armed and trigger[0] in data:
                        self._trigger, is_armed = None, False
                        self.pause()
                self._flowing.wait()
                destination.sendall(data)
        self._flowing.wait()
        with suppress(OSError):
            destination.shutdown(socket.SHUT_WR)
