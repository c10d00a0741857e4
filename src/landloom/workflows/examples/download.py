"""`download`: a public data set, checked against its published digest."""

from dataclasses import dataclass
from pathlib import Path

from landloom.core.errors import InputError, unknown
from landloom.mapping.outputs import PathLike
from landloom.sources.pictures import eurosat
from landloom.sources.pictures.download import fetch, has_digest
from landloom.workflows.verbs import Result, verb


@dataclass(frozen=True, kw_only=True)
class Download(Result):
    path: Path
    credit: str


@verb
def download(name: str, folder: PathLike = ".", *, overwrite: bool = False) -> Download:
    """Fetch `eurosat` (95 MB) or `eurosat-13-bands` (2 GB) as a zip, which `Chips` takes as it is.

    An interrupted download carries on, and one that is there already is only checked.
    """
    if name.lower() not in eurosat.ARCHIVES:
        raise unknown("data set", name, eurosat.ARCHIVES)
    address, md5 = eurosat.ARCHIVES[name.lower()]
    target = Path(folder).expanduser() / address.rpartition("/")[2]
    if not (target.is_file() and has_digest(target, md5)):
        if target.exists() and not overwrite:
            raise InputError(
                f"{target} exists, and is not the published file. Pass --overwrite to replace it."
            )
        fetch(address, md5, target)
    return Download(path=target, credit=eurosat.CREDIT)
