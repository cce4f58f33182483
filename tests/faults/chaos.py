"""The faults. The seed fixes their kinds, targets and lengths; the machine's timing does the rest."""

import signal
import threading
import time
from collections import Counter

PAUSE = (0.5, 1.5)  # seconds between the beginnings of two faults, so that they often overlap
LENGTH = (0.1, 2.0)
LONG = 17.0  # past both the agents' silence limit and the lock's idle timeout


class Chaos:
    def __init__(self, cluster, rng, long_share):
        self.cluster, self.rng, self.long_share = cluster, rng, long_share
        self.done, self.errors = Counter(), []
        self._under_way = {}

    def inflict(self, count):
        """Returns once every fault has healed."""
        choices = [(fault, name) for name in self.cluster.parts for fault in (self.kill, self.kill, self.freeze)]
        choices += [(fault, name) for name in self.cluster.relays for fault in (self.cut, self.stall)]
        for _ in range(count):
            fault, name = self.rng.choice(choices)
            length = LONG if self.rng.random() < self.long_share else self.rng.uniform(*LENGTH)
            time.sleep(self.rng.uniform(*PAUSE))
            self.cluster.revive()
            earlier = self._under_way.get(name)
            self._under_way[name] = thread = threading.Thread(target=self._after, args=[earlier, fault, name, length])
            thread.start()
        for thread in self._under_way.values():
            thread.join()
        assert not self.errors, self.errors

    def _after(self, earlier, fault, name, length):
        if earlier:
            earlier.join()
        try:
            fault(name, length)
            self.done[f"{fault.__name__} {name.split()[0].rstrip('0123456789')}"] += 1
        except Exception as error:
            self.errors.append(error)

    def kill(self, name, length):
        self.cluster.kill(name)
        self.cluster.parts[name].process.returncode = -signal.SIGKILL  # so that only this thread starts it again
        time.sleep(length)
        self.cluster.parts[name].start()

    def freeze(self, name, length):
        self.cluster.signal(name, signal.SIGSTOP)
        time.sleep(length)
        self.cluster.signal(name, signal.SIGCONT)

    def cut(self, name, length):
        self.cluster.relays[name].cut()
        time.sleep(length)
        self.cluster.relays[name].open = True

    def stall(self, name, length):
        self.cluster.relays[name].flowing.clear()
        time.sleep(length)
        self.cluster.relays[name].flowing.set()
