"""The types that a model file may hold, and a model as the bytes of such a file."""

import io

import numpy as np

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
from sortwell.model.model import Model
from sortwell.model.quality import Quality
from sortwell.model.ranges import Quantity
from sortwell.model.suggestions import Record
from sortwell.native import Array, Matrix

_STORED = (
    *(CategoryEncoder, Column, DateEncoder, Lexicon, MeasuredText, NumberEncoder, TextEncoder),
    *(Embedded, Plain, Quadratic, Scaled, Stacked),
    *(Forest, LinearWeights, Matrix, Nearness),
    *(Blend, Calibration, Choice, Classes, Member, Model, Quality, Quantity, Record),
)
TYPES: dict[str, type] = {each.__name__: each for each in _STORED}


def to_bytes(model: Model) -> Array:
    archive.write(model, file := io.BytesIO())
    return np.frombuffer(file.getvalue(), np.uint8)


def from_bytes(stored: Array) -> Model:
    return archive.read(io.BytesIO(stored.tobytes()), "A group's model", TYPES)  # type: ignore[no-any-return]
