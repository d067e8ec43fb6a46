"""What another machine needs in order to run this sortwell, which it cannot install by name."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sortwell.errors import SortwellError, packages_for
from sortwell.model.model import Model


def requirements(model: Model, *extras: str) -> list[str]:
    wanted = None, *extras, *["embeddings"] * bool(model.encoder)
    return sorted({package for extra in wanted for package in packages_for(extra)})


def copy_source(folder: Path) -> Path:
    return Path(
        shutil.copytree(Path(__file__).parents[1], folder / "sortwell", ignore=shutil.ignore_patterns("__pycache__"))
    )


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A place to work in, whose `result` takes the name `out` once all has gone well."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SortwellError(f"{out} already exists, and is never replaced. Name a new or empty folder.")
    if not out.resolve().parent.is_dir():
        raise SortwellError(f"Cannot make {out}: the folder that should hold it does not exist.")
    with tempfile.TemporaryDirectory(prefix=".sortwell-", dir=out.resolve().parent) as work:
        yield Path(work)
        Path(work, "result").replace(out)
