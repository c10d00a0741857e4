"""Finding STAC items: in a file, in a static catalogue, or by an API's search."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from landloom.core import extras, limits
from landloom.core.errors import InputError, without_secrets
from landloom.sources.products.items import Json, date_of, resolve, scene_of
from landloom.sources.products.scenes import Scene
from landloom.sources.raster import PAUSE_S, TRIES, is_remote
from landloom.sources.time.dates import Period

Box = tuple[float, float, float, float]
_PAGE = 100
_PATIENCE_S = 60


@dataclass(frozen=True)
class Search:
    address: str
    box: Box | None
    period: Period | None
    max_cloud: float | None

    def scenes(self) -> list[Scene]:
        where, found, seen = without_secrets(self.address), {}, 0
        try:
            for seen, (item, base) in enumerate(self._items(self.address, set()), 1):
                limits.check(f"Items of {where}", seen, limits.CATALOGUE_ITEMS, "Narrow --area or --dates.")
                if self._wants(item):
                    found[item.get("collection"), item.get("id", seen)] = scene_of(item, base, where)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"{where} is not STAC, or is damaged ({error!r:.200}).") from error
        return list(found.values())

    def _wants(self, item: Json) -> bool:
        """Not every server filters, and no file does."""
        date, cloud, own = date_of(item), item["properties"].get("eo:cloud_cover"), item.get("bbox")
        if self.box and own:
            (west, south), (east, north) = own[:2], own[len(own) // 2 :][:2]
            if (
                south > self.box[3]
                or north < self.box[1]
                or (west <= east and (west > self.box[2] or east < self.box[0]))
            ):
                return False
        is_in_time = not (self.period and date) or self.period[0] <= date <= self.period[1]
        return is_in_time and (self.max_cloud is None or cloud is None or cloud <= self.max_cloud)

    def _items(self, address: str, visited: set[str]) -> Iterator[tuple[Json, str]]:
        """Each with the address that its links are relative to."""
        if address in visited:
            return
        visited.add(address)
        limits.check(
            "Documents in a catalogue", len(visited), 2 * limits.CATALOGUE_ITEMS, "Give a part of it."
        )
        if is_remote(address) and urlsplit(address).path.rstrip("/").endswith(("/search", "/items")):
            yield from self._searched(address, {})
            return
        document = self._read(address)
        links = {link["rel"]: link["href"] for link in document.get("links", ())}
        if document["type"] == "Feature":
            yield document, address
        elif document["type"] == "FeatureCollection":
            yield from ((item, _base(item, address)) for item in document["features"])
            if "next" in links and is_remote(address):
                yield from self._items(resolve(links["next"], address), visited)
        elif (
            document["type"] == "Collection"
            and is_remote(address)
            and "/collections/" in address
            and not links.keys() & {"item", "child"}
        ):
            yield from self._searched(
                f"{address.rpartition('/collections/')[0]}/search?{urlsplit(address).query}",
                {"collections": document["id"]},
            )
        elif "search" in links:
            raise InputError(
                f"{address} is a whole STAC API. Give one collection: {address.rstrip('/')}/collections/NAME."
            )
        else:
            for link in (link for link in document["links"] if link["rel"] in ("item", "child")):
                yield from self._items(resolve(link["href"], address), visited)

    def _searched(self, address: str, given: dict[str, str]) -> Iterator[tuple[Json, str]]:
        query = {"limit": str(_PAGE)}
        if self.box:
            query["bbox"] = ",".join(f"{degrees:.6f}" for degrees in self.box)
        if self.period:
            ends = zip(self.period, ("T00:00:00Z", "T23:59:59Z"), strict=True)
            query["datetime"] = "/".join(
                f"{date}{time}" if 1 < date.year < 9999 else ".." for date, time in ends
            )
        query |= given | dict(parse_qsl(urlsplit(address).query))
        if not query.keys() & {"bbox", "intersects", "ids"}:
            raise InputError(f"A search of {address} needs a place. Give --area.")
        with self._failures(address):
            for page in self._server.get_pages(address.partition("?")[0], "GET", query):
                yield from ((item, _base(item, address)) for item in page["features"])

    def _read(self, address: str) -> Json:
        if is_remote(address):
            with self._failures(address):
                return self._server.read_json(address)
        if not (path := Path(address).expanduser()).is_file():
            raise InputError(f"{address} does not exist.")
        limits.check(f"Bytes in {path}", path.stat().st_size, limits.METADATA_BYTES, "Keep fewer items.")
        return json.loads(path.read_bytes())

    @cached_property
    def _server(self) -> Any:
        extras.require("stac", "A catalogue on a server needs pystac-client")
        from pystac_client.stac_api_io import StacApiIO
        from urllib3 import Retry

        retry = Retry(
            TRIES, backoff_factor=PAUSE_S, status_forcelist=(429, 500, 502, 503, 504), allowed_methods=None
        )
        return StacApiIO(timeout=_PATIENCE_S, max_retries=retry)

    @contextmanager
    def _failures(self, address: str) -> Iterator[None]:
        _ = self._server
        from pystac_client.exceptions import APIError

        try:
            yield
        except APIError as error:
            raise InputError(f"{address} failed: {error!s:.300}") from error


def _base(item: Json, address: str) -> str:
    own = next((link["href"] for link in item.get("links", ()) if link["rel"] == "self"), None)
    return resolve(own, address) if own and (is_remote(address) or is_remote(own)) else address
