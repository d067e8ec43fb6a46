"""Opening a model file."""

from sortwell import storage
from sortwell.errors import ModelFileError
from sortwell.features.buckets import DateEncoder, NumberEncoder
from sortwell.features.categories import CategoryEncoder
from sortwell.features.columns import Column
from sortwell.features.embeddings import Embedded
from sortwell.features.measures import MeasuredText
from sortwell.features.plain import Plain, Scaled
from sortwell.features.quadratic import Quadratic
from sortwell.features.stacked import Stacked
from sortwell.features.terms import Lexicon
from sortwell.features.text import TextEncoder
from sortwell.learners.landmarks import Nearness
from sortwell.learners.trees import Forest
from sortwell.learners.weights import LinearWeights
from sortwell.model import archive
from sortwell.model.blend import Blend, Member
from sortwell.model.calibration import Calibration
from sortwell.model.choice import Choice
from sortwell.model.labels import Classes
from sortwell.model.model import Model, Record
from sortwell.model.quality import Quality
from sortwell.model.ranges import Quantity
from sortwell.native import Matrix
from sortwell.options import ModelOptions

_STORED = (
    *(CategoryEncoder, Column, DateEncoder, Lexicon, MeasuredText, NumberEncoder, TextEncoder),
    *(Embedded, Plain, Quadratic, Scaled, Stacked),
    *(Forest, LinearWeights, Matrix, Nearness),
    *(Blend, Calibration, Choice, Classes, Member, Model, Quality, Quantity, Record),
)


def load(address: storage.Address | Model, options: ModelOptions) -> Model:
    """The model in a file, or a given one, as the options adjust it."""
    model = address if isinstance(address, Model) else archive.load(address, {each.__name__: each for each in _STORED})
    if not isinstance(model, Model):
        raise ModelFileError(f"{address} is damaged: it holds no model. Train the model again.")
    return model.adjusted(options)
