"""From uploaded bytes to a study that lives in one folder, and back to nothing."""

import logging
import posixpath
import re
import shutil
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import mkdtemp
from typing import Any

import tomli_w

from lsm_apps.dashboard.uploads import limits
from lsm_apps.dashboard.uploads.archive import Archive, destination
from lsm_apps.dashboard.uploads.limits import at_most
from lsm_apps.dashboard.uploads.unpacking import TABLES, Unpacker, check_file, check_options, suffix
from lsm_core.cache import PrivateCache
from lsm_core.errors import InputError
from lsm_core.io.tables import read_table
from lsm_core.settings import Settings, read_settings
from lsm_core.settings.sources import FileOptions
from lsm_core.study.study import Study

_caches: dict[Path, PrivateCache] = {}
"""By the folder of each open upload."""


class UploadedStudy(Study):
    """A study that keeps to its folder and its limits, whatever is changed in it later."""

    def __init__(self, settings: Settings) -> None:
        folder = _folder_of(settings)
        if not folder or not all(p.resolve().is_relative_to(folder) for p in settings.paths()):
            raise InputError("an uploaded study can use only its own files. Upload it again.")
        with _without_server_paths(folder), _caches[folder].in_use():
            limits.require_modest_work(settings)
            limits.require_modest_inputs(settings)
            super().__init__(settings)
            at_most(limits.MAX_FACTORS, len(self.described), "factors")
            if self.has_maps:
                at_most(limits.MAX_LANDSLIDES, len(self.inputs.landslides), "landslides")
            if settings.unit.polygons:
                _ = self.units  # read now, while the private cache is in use

    def _check_settings(self) -> None:
        limits.require_modest_work(self.settings)
        super()._check_settings()


def open_upload(
    filename: str, content: bytes, folder: Path, table: dict[str, Any] | None = None
) -> Study:
    """Open a zipped study, or a sample table whose [samples] keys are given in ``table``.

    The study's files and derived layers go to a new folder inside the private ``folder``, so
    neither a refusal nor ``forget_upload`` touches another upload there.
    """
    name = _own_name(filename, content)
    folder = Path(mkdtemp(dir=folder)).resolve()
    _caches[folder] = PrivateCache(folder / ".cache")
    try:
        with _without_server_paths(folder):
            if suffix(name) == ".zip":
                document = _unpack_study(name, content, folder)
            else:
                document = _save_table(name, content, folder, table or {})
            (folder / "study.toml").write_text(tomli_w.dumps(document), "utf-8")
            return UploadedStudy(read_settings(folder / "study.toml"))
    except BaseException:
        _delete(folder)
        raise


def table_columns(filename: str, content: bytes, folder: Path) -> list[str]:
    """The names of a sample table's columns. Nothing is left in ``folder``."""
    name = _own_name(filename, content)
    folder = Path(mkdtemp(dir=folder)).resolve()
    try:
        with _without_server_paths(folder):
            path = folder / _save_table(name, content, folder, {})["samples"]["path"]
            return [str(column) for column in read_table(path, FileOptions()).columns]
    finally:
        _delete(folder)


def forget_upload(study: Study, folder: Path) -> None:
    """Delete an upload's files and derived layers from ``folder``."""
    if (own := _folder_of(study.settings)) and own.parent == folder.resolve():
        _delete(own)


def _folder_of(settings: Settings) -> Path | None:
    return next((each for each in settings.paths()[0].parents if each in _caches), None)


def _delete(folder: Path) -> None:
    if cache := _caches.pop(folder, None):
        cache.close()
    shutil.rmtree(folder, ignore_errors=True)  # Windows keeps a file that is still being read


def _own_name(filename: str, content: bytes) -> str:
    name = PureWindowsPath(filename).name
    at_most(limits.MAX_UPLOAD_BYTES, len(content), f"bytes in {name}")
    return name


def _save_table(name: str, content: bytes, folder: Path, keys: dict[str, Any]) -> dict[str, Any]:
    if suffix(name) not in TABLES:
        raise InputError(f"{name} is neither a zipped study nor a table ({', '.join(TABLES)}).")
    keys = {key: value for key, value in keys.items() if value not in (None, "")}
    if "path" in keys:
        raise InputError("a sample table stands alone: it names no other file.")
    check_options(keys)
    path = destination(folder, re.sub(r"[^\w .()-]|^\.", "_", name[-100:]))
    path.write_bytes(content)
    check_file(path, None, keys.get("encoding"))
    return {"name": PurePosixPath(name).stem, "samples": keys | {"path": path.name}}


def _unpack_study(name: str, content: bytes, folder: Path) -> dict[str, Any]:
    archive = Archive(name, content)
    study_file = _study_file(archive)
    try:
        document = tomllib.loads(
            archive.read(study_file, limits.MAX_NOTE_BYTES).decode("utf-8-sig")
        )
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(
            f"{study_file} is not valid TOML in UTF-8: {error}. Put text in straight quotes, and "
            "write paths with / between folders."
        ) from None
    archive.enter(top := posixpath.dirname(study_file))
    title = posixpath.basename(top) or PurePosixPath(name).stem
    return {"name": title} | Unpacker(archive, folder).table(document)


def _study_file(archive: Archive) -> str:
    found = [name for name in archive.entries if suffix(name) == ".toml"]
    found = [name for name in found if posixpath.basename(name).lower() == "study.toml"] or found
    found = [name for name in found if name.count("/") == min(n.count("/") for n in found)]
    if not found:
        raise InputError(
            f"{archive.name} holds no study.toml. Draft one with `lsm init`, and zip it with its "
            "files."
        )
    if len(found) > 1:
        raise InputError(f"{archive.name} holds several studies: {', '.join(found[:5])}. Zip one.")
    return found[0]


@contextmanager
def _without_server_paths(folder: Path) -> Iterator[None]:
    """Errors name files as the visitor knows them."""
    try:
        yield
    except InputError as error:
        spellings = "|".join(map(re.escape, (str(folder), folder.as_posix())))
        raise InputError(re.sub(rf"(/vsizip/)?({spellings})[/\\]?", "", str(error))) from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError("the zip is damaged. Zip the study again.") from None
    except CancelledError:
        raise
    except Exception as error:  # its text may hold any path, so only the server's log has it
        logging.getLogger(__name__).exception("An upload could not be opened")
        raise InputError(
            "the upload could not be opened. `lsm run` on your own computer will say more."
        ) from error
