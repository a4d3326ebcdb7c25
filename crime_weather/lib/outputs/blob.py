"""Write output files to Blob Storage. A draft is a blob's uncommitted blocks."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from azure.storage.blob import BlobBlock, ContainerClient

from crime_weather.lib.outputs.folders import Folder
from crime_weather.lib.readers.limits import MB
from crime_weather.lib.sources.blob import QUICKLY, BlobFolder

BLOCK_BYTES = 4 * MB
# The SDK's time to connect also bounds the sending of a whole block. This allows 0.1 Mbit/s.
_SENDING: dict[str, Any] = QUICKLY | {"connection_timeout": 360, "read_timeout": 60}


@dataclass(frozen=True)
class BlobOutput(BlobFolder, Folder):
    rights = "list, write and delete rights, or Storage Blob Data Contributor"
    _blocks: dict[str, list[BlobBlock]] = field(default_factory=dict)

    def names(self) -> list[str]:
        prefix = self._blob("")
        blobs = self.call(
            lambda c: list(c.list_blob_names(name_starts_with=prefix or None, **QUICKLY))
        )
        return [blob.removeprefix(prefix) for blob in blobs]

    def draft(self, name: str, content: Path) -> None:
        def send(block: BlobBlock, data: bytes, container: ContainerClient) -> None:
            container.get_blob_client(self._blob(name)).stage_block(block.id, data, **_SENDING)

        blocks = self._blocks[name] = []
        with content.open("rb") as file:
            while data := file.read(BLOCK_BYTES):
                blocks.append(BlobBlock(f"{len(blocks):06}"))
                self.call(partial(send, blocks[-1], data))

    def commit(self, name: str) -> None:
        blob, blocks = self._blob(name), self._blocks[name]
        self.call(lambda c: c.get_blob_client(blob).commit_block_list(blocks, **_SENDING))

    def delete(self, name: str) -> None:
        self.call(lambda container: container.delete_blob(self._blob(name), **QUICKLY))

    def _blob(self, name: str) -> str:
        return f"{self.path}/{name}" if self.path else name
