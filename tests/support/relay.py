"""A TCP relay between an agent and the console's web processes, whose link a test can break."""

import contextlib
import itertools
import socket
import threading


class Relay:
    """Each new connection goes to the next port that answers. While `delivers` is off, the console's words are lost."""

    def __init__(self, *ports):
        self.open = self.delivers = True
        self.lost, self.port = b"", None  # the port of the latest connection
        self.flowing = threading.Event()  # cleared, the link stays up but nothing moves
        self.flowing.set()
        self._ports, self._turns, self._sockets = ports, itertools.cycle(ports), []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.open = False
        while self._sockets:
            _hang_up(self._sockets.pop())

    def close(self):
        self.cut()
        self.flowing.set()
        _hang_up(self._listener)

    def _accept(self):
        with contextlib.suppress(OSError):
            while agent := self._listener.accept()[0]:
                if not (self.open and (console := self._dial())):
                    agent.close()
                    continue
                self._sockets += [agent, console]
                for source, target in ((agent, console), (console, agent)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=[source, target, target is agent], daemon=True).start()

    def _dial(self):
        for port in itertools.islice(self._turns, len(self._ports)):
            with contextlib.suppress(OSError):
                connection, self.port = socket.create_connection(("127.0.0.1", port)), port
                return connection
        return None

    def _carry(self, source, target, to_agent):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and self.flowing.wait():
                if to_agent and not self.delivers:
                    self.lost += data
                else:
                    target.sendall(data)
        _hang_up(target)


def _hang_up(sock):
    with contextlib.suppress(OSError), sock:
        sock.shutdown(socket.SHUT_RDWR)
