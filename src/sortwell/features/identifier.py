"""The language identifier. Unpacking it takes half a second, so a command may start on that while it imports."""

import threading

import py3langid

_first_use = threading.Lock()


def language_of(text: str) -> str:
    """An ISO 639 code."""
    with _first_use:
        return str(py3langid.classify(text)[0])


def unpack_meanwhile() -> None:
    threading.Thread(target=language_of, args=("",), daemon=True).start()
