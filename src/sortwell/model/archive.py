"""A model or index file: a zip of one JSON document and the arrays that it names. Loading one runs no code.

The document mirrors the model's dataclasses field by field, so renaming or adding a field changes the format.
"""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from sortwell import limits, storage
from sortwell.errors import ModelFileError, SortwellError

FORMAT_VERSION = 1
_REMAKE = {"model": "train the model again", "index": "delete it, and it is made again"}


def save(model: Any, address: storage.Address, kind: str = "model") -> None:
    with storage.writing(address) as file:
        write(model, file, kind)


def write(model: Any, file: BinaryIO, kind: str = "model") -> None:
    """The same model gives the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:

        def pack(value: Any) -> Any:
            if value is None or isinstance(value, str):
                return value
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

        document = {"format": f"sortwell {kind}", "version": FORMAT_VERSION, kind: pack(model)}
        archive.writestr(zipfile.ZipInfo(f"{kind}.json"), json.dumps(document), zipfile.ZIP_DEFLATED)


def holds(address: storage.Address, kind: str = "model") -> bool:
    with storage.reading(address) as file:
        return zipfile.is_zipfile(file) and f"{kind}.json" in zipfile.ZipFile(file).namelist()


def load(address: storage.Address, types: Mapping[str, type], kind: str = "model") -> Any:
    with storage.reading(address) as file:
        return read(file, address, types, kind)


def read(file: BinaryIO, address: storage.Address, types: Mapping[str, type], kind: str = "model") -> Any:
    """Only the dataclasses in `types` are built."""
    not_a_model = ModelFileError(
        f"{address} is not a sortwell {kind}." + " Make one with `sortwell train`." * (kind == "model")
    )
    if file.read(2) != b"PK":
        raise not_a_model
    try:
        with zipfile.ZipFile(file) as archive:
            if f"{kind}.json" not in archive.namelist():
                raise not_a_model
            limits.check_zip(address, archive)
            document = json.loads(archive.read(f"{kind}.json"))
            if document.get("format") != f"sortwell {kind}":
                raise not_a_model
            if document["version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{address} needs a newer sortwell: its format is version {document['version']}, and this "
                    f"sortwell reads up to {FORMAT_VERSION}. Upgrade sortwell, or {_REMAKE[kind]}."
                )
            if damaged := archive.testzip():  # Before any array's header is believed.
                raise ValueError(f"{damaged} fails its checksum")
            return _unpack(document[kind], archive, types)
    except SortwellError:
        raise
    except (zipfile.BadZipFile, zlib.error, *_MALFORMED) as error:
        raise ModelFileError(f"{address} is damaged ({error}). Copy it again, or {_REMAKE[kind]}.") from error


_MALFORMED = ValueError, LookupError, TypeError, AttributeError, EOFError, OSError, RuntimeError, MemoryError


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
            return [each if isinstance(each, str) else _unpack(each, archive, types) for each in value]
    return value
