"""The whole job on a generated table."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sortwell import storage
from sortwell.api.filling import Filled, fill, filled_name
from sortwell.api.models import write_findings
from sortwell.api.outputs import check_table_out
from sortwell.demo import catalogue
from sortwell.errors import SortwellError
from sortwell.options import Settings

_FOLDER = "sortwell-demo"


@dataclass(frozen=True)
class Demo:
    source: Path
    model: Path
    report: Path
    filled: Filled

    def to_json(self) -> dict[str, Any]:
        files = {"source": str(self.source), "model_file": str(self.model), "report": str(self.report)}
        return {"synthetic": True, **files, **self.filled.to_json()}


def demo(out: storage.Address | None = None, *, seed: int = 0, overwrite: bool = False) -> Demo:
    """Without `out`, a new folder is made, so that an earlier demo and any work in it stay."""
    names = (Path(_FOLDER if number == 1 else f"{_FOLDER}-{number}") for number in itertools.count(1))
    folder = Path(out or next(name for name in names if not name.exists()))
    seed = Settings(seed=seed).seed
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SortwellError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    source, model, report = folder / "synthetic_catalogue.csv", folder / "synthetic.sortwell", folder / "report.html"
    for table in (source, filled_name(source)):
        check_table_out(table, [], overwrite)
    with storage.writing(source) as file:
        catalogue(seed=seed).write_csv(file)
    filled = fill(source, "service_type", out=filled_name(source), overwrite=overwrite, seed=seed)
    filled.model.save(model)
    write_findings(report, replace(filled.findings, synthetic=True))
    return Demo(source, model, report, filled)
