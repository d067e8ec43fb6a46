"""A model that follows its file."""

import sys
import threading
from pathlib import Path
from typing import Any

import sortwell
from sortwell.model.model import Model

_LOOK_SECONDS = 0.5


class LiveModel:
    """A new file is loaded and tried beside the old model, which answers meanwhile, and stays if the new one is bad."""

    def __init__(self, address: str, options: dict[str, Any]) -> None:
        self._address, self._options, self.stopped = address, options, threading.Event()
        self._seen = self._stamp()
        self.model = self._load()
        threading.Thread(target=self._follow, daemon=True).start()

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            found = Path(self._address).stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size

    def _load(self) -> Model:
        model = sortwell.load(self._address, **self._options)
        model.predict(dict.fromkeys(model.kinds))
        return model

    def _follow(self) -> None:
        while not self.stopped.wait(_LOOK_SECONDS):
            if (stamp := self._stamp()) not in (None, self._seen):
                self._seen = stamp
                try:
                    self.model = self._load()
                except (sortwell.SortwellError, OSError) as error:
                    print(f"Keeping the old model: {error}", file=sys.stderr)
