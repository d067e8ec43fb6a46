"""Opening a model file."""

from sortwell import storage
from sortwell.errors import ModelFileError
from sortwell.features.buckets import DateEncoder, NumberEncoder
from sortwell.features.categories import CategoryEncoder
from sortwell.features.columns import Column
from sortwell.features.terms import Lexicon
from sortwell.features.text import TextEncoder
from sortwell.learners.weights import LinearWeights
from sortwell.model import archive
from sortwell.model.calibration import Calibration
from sortwell.model.labels import Classes
from sortwell.model.model import Model, Record
from sortwell.model.quality import Quality
from sortwell.native import Matrix

_ENCODERS = CategoryEncoder, DateEncoder, NumberEncoder, TextEncoder
_STORED = *_ENCODERS, Calibration, Classes, Column, Lexicon, LinearWeights, Matrix, Model, Quality, Record


def load(address: storage.Address | Model) -> Model:
    """The model in a file. A model is returned as it is."""
    if isinstance(address, Model):
        return address
    model = archive.load(address, {kind.__name__: kind for kind in _STORED})
    if not isinstance(model, Model):
        raise ModelFileError(f"{address} is damaged: it holds no model. Train the model again.")
    return model
