"""Opening a model file."""

from sortwell import storage
from sortwell.errors import ModelFileError
from sortwell.model import archive
from sortwell.model.grouped import Grouped
from sortwell.model.model import Model
from sortwell.model.stored import TYPES
from sortwell.options import ModelOptions


def load(address: storage.Address | Model, options: ModelOptions) -> Model:
    """The model in a file, or a given one, as the options adjust it."""
    model = address if isinstance(address, Model) else archive.load(address, TYPES | {"Grouped": Grouped})
    if not isinstance(model, Model):
        raise ModelFileError(f"{address} is damaged: it holds no model. Train the model again.")
    return model.adjusted(options)
