"""An object on S3. It passes through a temporary file, and boto3 finds the credentials and the endpoint."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, BinaryIO

from sortwell import progress
from sortwell.errors import SortwellError, install_hint


@lru_cache(maxsize=1)
def _client(_settings: tuple[object, ...]) -> Any:
    """Making one takes a tenth of a second, so it is kept while the process and its AWS variables stay the same."""
    import boto3

    return boto3.session.Session().client("s3")


@dataclass(unsafe_hash=True)
class OnS3:
    bucket: str
    key: str

    def __init__(self, address: str) -> None:
        self.bucket, _, self.key = address[len("s3://") :].partition("/")
        if not self.bucket or not self.key or self.key.endswith("/"):
            raise SortwellError(f"{address} does not name an object. Write it as s3://bucket/key.")

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    @contextmanager
    def _asking(self, verb: str) -> Iterator[Any]:
        try:
            from boto3.exceptions import Boto3Error
            from botocore import exceptions
        except ImportError:
            raise SortwellError(f"Cannot {verb} {self} without boto3. {install_hint('s3')}") from None
        settings = os.getpid(), *(pair for pair in os.environ.items() if pair[0].startswith("AWS_"))
        try:
            yield _client(settings)
        except (exceptions.ConnectionError, exceptions.HTTPClientError, Boto3Error) as error:
            raise OSError(f"Cannot {verb} {self}: {error}") from None
        except exceptions.ClientError as error:
            words = f"Cannot {verb} {self}: {error.response['Error'].get('Message') or _status(error)}."
            raise (OSError if _status(error) >= 500 else SortwellError)(words) from None
        except exceptions.BotoCoreError as error:
            raise SortwellError(f"Cannot {verb} {self}: {error}") from None

    def _head(self, client: Any) -> dict[str, Any] | None:
        try:
            return client.head_object(Bucket=self.bucket, Key=self.key)  # type: ignore[no-any-return]
        except client.exceptions.ClientError as error:
            if _status(error) == 404:
                return None
            raise

    def reading(self) -> BinaryIO:
        with self._asking("read") as client:
            if (head := self._head(client)) is None:
                raise SortwellError(f"Cannot read {self}: there is no such bucket or object.")
            return Path(_copy(self, client, head["ETag"]).name).open("rb")

    def has_content(self) -> bool:
        with self._asking("look for") as client:
            head = self._head(client)
        return head is not None and head["ContentLength"] > 0

    def check_writable(self) -> None:
        with self._asking("write") as client:
            try:
                client.head_bucket(Bucket=self.bucket)
            except client.exceptions.ClientError as error:
                # A role that may write under one prefix is often forbidden to ask about the bucket.
                if _status(error) == 404:
                    raise SortwellError(f"Cannot write {self}: there is no bucket {self.bucket!r}.") from None

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            with progress.step("Uploading"), self._asking("write") as client:
                client.upload_fileobj(file, self.bucket, self.key)


def _status(error: Any) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


@lru_cache(maxsize=2)
def _copy(place: OnS3, client: Any, _version: str) -> IO[bytes]:
    """A job reads its table several times, but fetches it once. The copy is deleted when it leaves the cache."""
    copy = tempfile.NamedTemporaryFile(prefix="sortwell-")  # noqa: SIM115
    with progress.step("Downloading"):
        client.download_fileobj(place.bucket, place.key, copy)
    copy.flush()
    return copy
