"""What the end-to-end tests put around a real console."""

import contextlib
import socket
import threading

from tests.support.waiting import wait_for


def until_exists(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"


def printed_pids(console, run, count=1):
    wait_for(lambda: console.output(run).count(b"\n") >= count, "the job to print its process ids")
    return [int(line) for line in console.output(run).split()[:count]]


class Relay:
    """Stands between an agent and the console, so that a test can break the link or lose what the console says."""

    def __init__(self, port):
        self.open = self.delivers = True
        self.lost = b""
        self._port, self._sockets = port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.open = False
        while self._sockets:
            _hang_up(self._sockets.pop())

    def close(self):
        self.cut()
        _hang_up(self._listener)

    def _accept(self):
        with contextlib.suppress(OSError):
            while agent := self._listener.accept()[0]:
                if not self.open:
                    agent.close()
                    continue
                console = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [agent, console]
                threading.Thread(target=self._carry, args=[agent, console, False], daemon=True).start()
                threading.Thread(target=self._carry, args=[console, agent, True], daemon=True).start()

    def _carry(self, source, target, to_agent):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if to_agent and not self.delivers:
                    self.lost += data
                else:
                    target.sendall(data)
        _hang_up(target)


def _hang_up(sock):
    with contextlib.suppress(OSError), sock:
        sock.shutdown(socket.SHUT_RDWR)
