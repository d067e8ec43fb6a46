"""The model file: a zip of one JSON document and the arrays that it names. Loading one runs no code.

The document mirrors the model's dataclasses field by field, so renaming or adding a field changes the format.
"""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from sortwell import storage
from sortwell.errors import ModelFileError

FORMAT_VERSION = 1
_DOCUMENT = "model.json"
_FORMAT = "sortwell model"


def save(model: Any, address: storage.Address) -> None:
    """The same model gives the same bytes."""
    with storage.writing(address) as file, zipfile.ZipFile(file, "w") as archive:

        def pack(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                name = f"arrays/{len(archive.filelist)}.npy"
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, value, allow_pickle=False)
                return {"array": name}
            if dataclasses.is_dataclass(value):
                parts = {field.name: pack(getattr(value, field.name)) for field in dataclasses.fields(value)}
                return {"type": type(value).__name__, "fields": parts}
            if isinstance(value, Mapping):
                return {"map": {key: pack(each) for key, each in value.items()}}
            return [pack(each) for each in value] if isinstance(value, list | tuple) else value

        document = {"format": _FORMAT, "version": FORMAT_VERSION, "model": pack(model)}
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document), zipfile.ZIP_DEFLATED)


def is_model(address: storage.Address) -> bool:
    with storage.reading(address) as file:
        return zipfile.is_zipfile(file) and _DOCUMENT in zipfile.ZipFile(file).namelist()


def load(address: storage.Address, types: Mapping[str, type]) -> Any:
    """Only the dataclasses in `types` are built."""
    with storage.reading(address) as file:
        not_a_model = ModelFileError(f"{address} is not a sortwell model. Make one with `sortwell train`.")
        if file.read(2) != b"PK":
            raise not_a_model
        try:
            with zipfile.ZipFile(file) as archive:
                if _DOCUMENT not in archive.namelist():
                    raise not_a_model
                document = json.loads(archive.read(_DOCUMENT))
                if document.get("format") != _FORMAT:
                    raise not_a_model
                if document["version"] > FORMAT_VERSION:
                    raise ModelFileError(
                        f"{address} needs a newer sortwell: its format is version {document['version']}, and this "
                        f"sortwell reads up to {FORMAT_VERSION}. Upgrade sortwell, or train the model again."
                    )
                if damaged := archive.testzip():  # Before any array's header is believed.
                    raise ValueError(f"{damaged} fails its checksum")
                return _unpack(document["model"], archive, types)
        except ModelFileError:
            raise
        except (zipfile.BadZipFile, zlib.error, *_MALFORMED) as error:
            raise ModelFileError(f"{address} is damaged ({error}). Copy it again, or train the model again.") from error


_MALFORMED = ValueError, LookupError, TypeError, AttributeError, EOFError, OSError, RuntimeError


def _unpack(value: Any, archive: zipfile.ZipFile, types: Mapping[str, type]) -> Any:
    match value:
        case {"array": name}:
            with archive.open(name) as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        case {"type": name, "fields": parts}:
            return types[name](**{key: _unpack(each, archive, types) for key, each in parts.items()})
        case {"map": items}:
            return {key: _unpack(each, archive, types) for key, each in items.items()}
        case list():
            return [_unpack(each, archive, types) for each in value]
    return value
