"""A zip archive as people make one, from which single files are taken within a budget."""

import glob
import io
import posixpath
import re
import shutil
import stat
import unicodedata
import zipfile
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

from lsm_apps.dashboard.uploads.limits import MAX_FILES, MAX_UNPACKED_BYTES, at_most
from lsm_core.errors import InputError

# GDAL and its bindings give meanings to ! ; < : ? and braces, and Windows to names like NUL.
_PLAIN_NAME = re.compile(
    r"(?!\.|(con|prn|aux|nul|com\d|lpt\d) *(\.|$))"
    r"[\w .,()\[\]+&@=%'~\xa0-\U0010ffff-]{1,120}(?<![ .])",
    re.IGNORECASE,
)
_UTF8_FLAG = 0x800


def inside(path: str) -> str:
    """A relative path in its plainest form, unless it leads out of its folder."""
    plain = posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
    if re.match(r"/|\.\.(/|$)|\w+:", plain):
        raise InputError(
            f"'{path}' lies outside the upload. Put every file in the study file's folder or "
            "below it, and give paths from there."
        )
    return plain


def destination(folder: Path, name: str) -> Path:
    """Where a file of this name may be written."""
    if not all(_PLAIN_NAME.fullmatch(part) for part in name.split("/")):
        raise InputError(f"{name!r} cannot name an uploaded file. Use letters, digits, - and _.")
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class Archive:
    """The files of a zip. One that lies ``within`` another counts against the same limits."""

    def __init__(self, name: str, content: bytes, within: "Archive | None" = None) -> None:
        self.name = name
        self.outermost: Archive = within.outermost if within else self
        self.files = self.bytes = 0
        # Counted in the raw bytes, since listing a million entries is itself the harm.
        at_most(MAX_FILES, content.count(b"PK\x01\x02"), f"files in {name}")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise InputError(f"{name} is cut short or of another kind. Save it again.") from None
        entries = self._zip.infolist()
        self._spend(len(entries), sum(entry.file_size for entry in entries))
        self.entries: dict[str, zipfile.ZipInfo] = {}
        for entry in entries:
            path = inside(_name_of(entry))
            is_litter = re.search(r"(^|/)(__MACOSX/|\._)", path)
            if not is_litter and not entry.filename.endswith(("/", "\\")):
                self.entries[path] = entry

    def _spend(self, files: int, size: int) -> None:
        total = self.outermost
        total.files += files
        total.bytes += size
        at_most(MAX_FILES, total.files, f"files in {total.name}")
        at_most(MAX_UNPACKED_BYTES, total.bytes, f"bytes in {total.name} once it is unpacked")

    def enter(self, folder: str) -> None:
        """Keep only the files in a folder, named as seen from it."""
        start = f"{folder}/" if folder else ""
        self.entries = {
            name.removeprefix(start): entry
            for name, entry in self.entries.items()
            if name.startswith(start)
        }

    def matching(self, pattern: str) -> list[str]:
        """The names that fit a path with ``*``; failing any, in any letter case, as on Windows."""
        exact = [name for name in self.entries if _fits(name, pattern)]
        return sorted(exact or (n for n in self.entries if _fits(n.lower(), pattern.lower())))

    def read(self, name: str, limit: int) -> bytes:
        entry = self.entries[name]
        at_most(limit, entry.file_size, f"bytes in {name}")
        with self._open(name) as file:
            return file.read(entry.file_size)  # without a size, one that lies is inflated whole

    def unpack(self, name: str, folder: Path) -> Path:
        path = destination(folder, name)
        with self._open(name) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        return path

    def _open(self, name: str) -> IO[bytes]:
        entry = self.entries[name]
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise InputError(f"{name} is a link. Zip the file itself.")
        # Only these two methods are inflated a piece at a time.
        if entry.flag_bits & 1 or entry.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise InputError(
                f"{self.name} has a password or an unusual compression. Zip it again without."
            )
        return self._zip.open(entry)


def _name_of(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without saying so."""
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _fits(name: str, pattern: str) -> bool:
    only_stars = glob.escape(pattern).replace("[*]", "*")
    return name.count("/") == pattern.count("/") and fnmatchcase(name, only_stars)
