"""List and download a source in Blob Storage: `az://container/` and a blob, folder or glob."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, ClassVar, TypeVar, cast

from azure.core import MatchConditions
from azure.core.exceptions import AzureError, HttpResponseError, ResourceNotFoundError
from azure.storage.blob import BlobProperties, BlobServiceClient, ContainerClient
from dagster_azure.blob import (
    AzureBlobStorageAnonymousCredential,
    AzureBlobStorageDefaultCredential,
    AzureBlobStorageKeyCredential,
    AzureBlobStorageResource,
)
from fsspec.utils import glob_translate

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.files import atomic_path
from crime_weather.lib.progress import log
from crime_weather.lib.readers.limits import MB
from crime_weather.lib.retries import is_transient_status, with_retries
from crime_weather.lib.settings import Settings
from crime_weather.lib.sources.listing import (
    TABLE_SUFFIXES,
    Connector,
    EmptySource,
    Listing,
    SourceFile,
    pick_tables,
)

T = TypeVar("T")

# The SDK's own retries take minutes to give up, and the resource has no setting for them.
QUICKLY: dict[str, Any] = {"retry_total": 0, "connection_timeout": 5, "read_timeout": 10}
ATTEMPTS = 2
_REMEDIES = {
    401: "Check the key or SAS, and whether it has expired.",
    403: "Check the key or SAS. It needs {rights}.",
    404: "Check the name of the container.",
}


def storage_resource(settings: Settings) -> AzureBlobStorageResource:
    key = None
    if settings.azure_storage_connection_string:
        try:
            text = settings.azure_storage_connection_string.get_secret_value()
            parsed = BlobServiceClient.from_connection_string(text)
        except (ValueError, KeyError):
            raise DataError(
                "AZURE_STORAGE_CONNECTION_STRING is not a whole connection string."
            ) from None
        url, key = parsed.url, getattr(parsed.credential, "account_key", None)
    elif settings.azure_account_url:
        url = settings.azure_account_url.get_secret_value()
    else:
        raise DataError(
            "An az:// source needs AZURE_STORAGE_CONNECTION_STRING or CW_AZURE_ACCOUNT_URL."
        )
    credential: Any = AzureBlobStorageDefaultCredential()
    if key:
        credential = AzureBlobStorageKeyCredential(key=key)
    elif settings.azure_storage_connection_string or "?" in url:
        # A SAS travels in the URL.
        credential = AzureBlobStorageAnonymousCredential()
    return AzureBlobStorageResource(
        account_url=url.replace(".dfs.", ".blob."), credential=credential
    )


@dataclass(frozen=True)
class BlobFolder:
    """An `az://` address, and the way to call its container."""

    address: str
    settings: Settings
    rights: ClassVar[str] = "read and list rights, or Storage Blob Data Reader"

    def __str__(self) -> str:
        return self.address

    @property
    def container(self) -> str:
        return self.address.removeprefix("az://").partition("/")[0]

    @property
    def path(self) -> str:
        return self.address.removeprefix("az://").partition("/")[2]

    def call(self, work: Callable[[ContainerClient], T]) -> T:
        def attempt() -> T:
            try:
                with storage_resource(self.settings).get_client() as service:
                    return work(service.get_container_client(self.container))
            except (AzureError, ValueError) as error:
                raise self._explained(error) from None

        return with_retries(attempt, min(1, self.settings.retry_wait_seconds))

    def _explained(self, error: Exception) -> DataError:
        """Explain an error in words of our own, since the SDK's could quote a signed URL."""
        status = error.status_code if isinstance(error, HttpResponseError) else None
        if status == 412:
            return TransientError(f"{self.address}: a blob changed during the run. Run again.", 1)
        if status:
            code = getattr(error, "error_code", None) or "no code"
            answer = f"{self.address}: Azure answered {status} ({getattr(code, 'value', code)})."
            if is_transient_status(status):
                return TransientError(answer, ATTEMPTS)
            remedy = _REMEDIES.get(status, "").format(rights=self.rights)
            return DataError(f"{answer} {remedy}".strip())
        if type(error).__name__.startswith(("ServiceRe", "IncompleteRead")):
            message = f"{self.address}: the storage account does not answer. Check its address."
            return TransientError(message, ATTEMPTS)
        cause = self.settings.without_secrets(str(error).partition("\n")[0])
        return DataError(f"{self.address}: signing in to Azure failed: {cause}")


@dataclass(frozen=True)
class BlobConnector(BlobFolder, Connector):
    downloads: Path

    def covers(self, location: str) -> bool:
        folder = self.address.rstrip("/") + "/"
        return location.startswith(folder) or bool(re.match(glob_translate(self.address), location))

    def list(self) -> Listing:
        return self.call(self._list)

    @contextmanager
    def open(self, file: SourceFile) -> Iterator[BinaryIO]:
        path = self._download_path(file)
        if not path.exists():
            log.info(f"Downloading {file.location}")
            with atomic_path(path) as draft:
                self.call(lambda container: self._download(container, file, draft))
        with path.open("rb") as stream:
            yield stream

    def without_copies(self) -> Connector:
        return _RangedBlobs(self.address, self.settings, self.downloads)

    def forget_all_but(self, listing: Listing) -> None:
        for path in set(self.downloads.glob("*")) - set(map(self._download_path, listing.files)):
            path.unlink()

    def pinned(self, container: ContainerClient, file: SourceFile, **options: Any) -> Any:
        """Start a download of just the version that was listed."""
        return container.download_blob(
            file.location.removeprefix(f"az://{self.container}/"),
            etag=f'"{file.version}"',
            match_condition=MatchConditions.IfNotModified,
            # The SDK would unpack `Content-Encoding: gzip`, and lose all after the first 32 MB.
            decompress=False,
            **QUICKLY,
            **options,
        )

    def _list(self, container: ContainerClient) -> Listing:
        prefix, *wildcard = re.split(r"[*?\[]", self.path, maxsplit=1)
        # Asked for by name first, since a SAS for one blob has no right to list.
        if self.path and not wildcard and (blob := self._single_blob(container)):
            return Listing([self._describe(self.path.rpartition("/")[2], blob)], [])
        # The folder `sales` does not take in `sales-old`, even when it is empty. `sales-` does.
        is_folder = not wildcard and prefix[-1:] not in "/-_."
        prefix += "/" * is_folder
        found = container.list_blobs(prefix or None, include=["metadata"], **QUICKLY)
        blobs = [blob for blob in found if not _is_folder(blob)]
        if wildcard:
            blobs = [blob for blob in blobs if re.match(glob_translate(self.path), blob.name)]
        if not blobs:
            is_prefix = wildcard or PurePosixPath(self.path).suffix.lower() not in TABLE_SUFFIXES
            hint = " To match the start of names, end it with *." * is_folder
            raise (EmptySource if is_prefix else DataError)(f"{self.address}: no such blob.{hint}")
        named = {blob.name[prefix.rfind("/") + 1 :]: blob for blob in blobs}
        tables, strays = pick_tables(self.address, named)
        return Listing([self._describe(name, named[name]) for name in tables], strays)

    def _single_blob(self, container: ContainerClient) -> BlobProperties | None:
        try:
            blob = container.get_blob_client(self.path).get_blob_properties(**QUICKLY)
        except ResourceNotFoundError:
            return None
        return None if _is_folder(blob) else blob

    def _describe(self, name: str, blob: BlobProperties) -> SourceFile:
        # A listing gives ETags without quotes, and a blob's properties with them.
        return SourceFile(
            name, f"az://{self.container}/{blob.name}", blob.etag.strip('"'), blob.size
        )

    def _download_path(self, file: SourceFile) -> Path:
        return (
            self.downloads / hashlib.sha256(f"{file.location} {file.version}".encode()).hexdigest()
        )

    def _download(self, container: ContainerClient, file: SourceFile, path: Path) -> None:
        with path.open("wb") as stream:
            self.pinned(container, file, max_concurrency=4).readinto(stream)


class _RangedBlobs(BlobConnector):
    @contextmanager
    def open(self, file: SourceFile) -> Iterator[BinaryIO]:
        yield cast(BinaryIO, io.BufferedReader(_Ranges(self, file), MB))

    def forget_all_but(self, listing: Listing) -> None:
        pass


class _Ranges(io.RawIOBase):
    """A blob as a file that downloads only what is read."""

    def __init__(self, source: BlobConnector, file: SourceFile) -> None:
        self._source, self._file, self._position = source, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        span = {
            "offset": self._position,
            "length": min(len(buffer), self._file.size - self._position),
        }
        if span["length"] <= 0:
            return 0
        data = self._source.call(lambda c: self._source.pinned(c, self._file, **span).readall())
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _is_folder(blob: BlobProperties) -> bool:
    return blob.name.endswith("/") or (blob.metadata or {}).get("hdi_isfolder") == "true"
