"""An MLflow model. MLflow loads it through this module, so it holds no pickle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from sortwell.errors import SortwellError, install_hint
from sortwell.export.packing import copy_source, new_folder, requirements
from sortwell.model.loading import load
from sortwell.model.model import Model
from sortwell.options import ModelOptions


@dataclass(frozen=True)
class _Loaded:
    model: Model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        said = self.model.predict(model_input, int((params or {}).get("top", 3)))
        return said.select(pl.selectors.matches(r"^(prediction|probability)_\d+$")).to_pandas()


def _load_pyfunc(path: str, model_config: Any = None) -> _Loaded:
    return _Loaded(load(path, ModelOptions.pick(model_config or {})))


def write(model: Model, out: Path) -> None:
    try:
        import mlflow.pyfunc
    except ImportError:
        raise SortwellError(f"MLflow is not installed. {install_hint('mlflow')}") from None
    with new_folder(out) as work:
        model.save(stored := work / "model.sortwell")
        mlflow.pyfunc.save_model(
            str(work / "result"),
            loader_module=__name__,
            data_path=str(stored),
            code_paths=[str(copy_source(work))],
            pip_requirements=requirements(model, "pandas"),
        )
