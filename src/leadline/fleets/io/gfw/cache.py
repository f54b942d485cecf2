"""A disk cache of API responses, which lets an interrupted run resume."""

import gzip
import hashlib
import json
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from leadline.core.io.atomic import commit_outputs_atomically, stage_directory

T = TypeVar("T")
_PROVISIONAL_TTL_SECONDS = 86_400


class ResponseCache:
    """The responses of `base_url`, as compressed JSON files in `directory`. If that is None, nothing is stored."""

    def __init__(self, directory: Path | None, base_url: str) -> None:
        self._directory, self._base_url = directory, base_url
        self.hit_count = self.miss_count = 0

    def get_or_fetch(self, key: list[Any], year: int, fetch: Callable[[], Any], parse: Callable[[Any], T]) -> T:
        """Return the parsed response to a request for data up to the end of `year`. Only valid responses are stored.

        A response fetched before 15 January of the next year expires after a day. A later one never expires.
        """
        digest = hashlib.sha256(json.dumps([self._base_url, *key], sort_keys=True).encode()).hexdigest()
        file_name = f"{digest[:32]}.json.gz"
        min_mtime = min(datetime(year + 1, 1, 15, tzinfo=UTC).timestamp(), time.time() - _PROVISIONAL_TTL_SECONDS)
        if self._directory:
            with suppress(OSError, EOFError, ValueError, zlib.error):  # the entry is missing or corrupt
                if (path := self._directory / file_name).stat().st_mtime > min_mtime:
                    parsed = parse(from_json(gzip.decompress(path.read_bytes())))
                    self.hit_count += 1
                    return parsed
        parsed = parse(response := fetch())
        self.miss_count += 1
        if self._directory:
            # Commit now, outside the command's transaction, so that the entry survives a failed run.
            with commit_outputs_atomically(), stage_directory(self._directory) as staging_directory:
                (staging_directory / file_name).write_bytes(gzip.compress(to_json(response), compresslevel=1))
        return parsed
