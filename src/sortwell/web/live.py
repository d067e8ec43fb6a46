"""A model that follows its file."""

import sys
import threading
from typing import Any

import sortwell
from sortwell.model.model import Model
from sortwell.storage.disk import stamp

_LOOK_SECONDS = 0.5


class LiveModel:
    """A new file is loaded and tried beside the old model, which answers meanwhile, and stays if the new one is bad."""

    def __init__(self, address: str, options: dict[str, Any]) -> None:
        self._address, self._options, self.stopped = address, options, threading.Event()
        self._seen = stamp(self._address)
        self.model = self._load()
        threading.Thread(target=self._follow, daemon=True).start()

    def _load(self) -> Model:
        model = sortwell.load(self._address, **self._options)
        model.predict(dict.fromkeys(model.kinds))
        return model

    def _follow(self) -> None:
        while not self.stopped.wait(_LOOK_SECONDS):
            if (now := stamp(self._address)) not in (None, self._seen):
                self._seen = now
                try:
                    self.model = self._load()
                    print(f"Swapped in the new {self._address}.", file=sys.stderr)
                except (sortwell.SortwellError, OSError) as error:
                    print(f"Keeping the old model: {error}", file=sys.stderr)
