"""A folder from which to build a SageMaker container and start it."""

import shutil
import tarfile
from pathlib import Path

from sortwell.export.packing import copy_source, new_folder, requirements
from sortwell.model.model import Model

MODEL_FILE = "model.sortwell"


def write(model: Model, out: Path) -> None:
    with new_folder(out) as work:
        result = shutil.copytree(
            Path(__file__).with_name("container"), work / "result", ignore=shutil.ignore_patterns("__pycache__")
        )
        copy_source(result)
        (result / "requirements.txt").write_text("\n".join(requirements(model, "web")) + "\n")
        model.save(work / MODEL_FILE)
        with tarfile.open(result / "model.tar.gz", "w:gz") as packed:
            packed.add(work / MODEL_FILE, MODEL_FILE)
