"""In and out: open an example or an upload, and download what is on screen."""

import asyncio
import io
import os
import tempfile
import threading
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import panel_material_ui as pmui
from markupsafe import Markup

from lsm_apps.dashboard import style, uploads
from lsm_apps.dashboard.parts import Text, View, card, column, line, row, select, text
from lsm_apps.dashboard.store import Draw, Lane, Steps, Store, explanation
from lsm_apps.dashboard.tables import paragraphs, small
from lsm_core.errors import InputError
from lsm_core.examples import EXAMPLES
from lsm_core.export import formats
from lsm_core.memo import cached_property
from lsm_core.settings import Settings
from lsm_core.settings.study_file import settings_text
from lsm_core.study import saving
from lsm_core.study.result import Result
from lsm_core.study.study import Study, open_study

STUDY_FILE = "on_screen.toml"
SCRIPT = f'''"""Repeats what the dashboard showed. Keep it beside {STUDY_FILE}."""

from pathlib import Path

import lsm_core as lsm

folder = Path(__file__).parent
result = lsm.open_study(folder / "{STUDY_FILE}").run()
print(result)
result.save(folder / "results")
'''

_studies: dict[str, Study] = {}
_opening = threading.Lock()


def shared_study(name: str) -> Study:
    """One Study for all who open this file or example, so that they share its results."""
    if name not in _studies:
        with _opening:
            _studies[name] = _studies.get(name) or open_study(name)
    return _studies[name]


def study_file(settings: Settings) -> str:
    """Its paths start from the folder of the data, so they say nothing about the server."""
    folder = Path(os.path.commonpath([path.absolute().parent for path in settings.paths()]))
    return "# Save this in the folder that holds the study's data.\n" + settings_text(
        settings, folder
    )


def _zipped(files: saving.Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content())
    return buffer.getvalue()


def _maps(result: Result) -> bytes:
    return _zipped({k: v for model in result.values() for k, v in saving.map_files(model).items()})


def _tables(result: Result) -> bytes:
    tables = saving.tables(result)
    return _zipped({f"{name}.csv": partial(formats.csv, tables[name]()) for name in tables})


def _report(result: Result) -> bytes:
    from lsm_core.report import report_html

    return report_html(result).encode()


DOWNLOADS: dict[str, tuple[str, str, Callable[[Result], bytes]]] = {
    "maps.zip": ("Maps", "Each model's score and zones, as GeoTIFFs.", _maps),
    "tables.zip": ("Tables", "Metrics, importances, classes, zones and more, as CSV.", _tables),
    "report.html": ("Report", "Everything, in one page that opens offline.", _report),
    STUDY_FILE: (
        "Study file",
        "The settings on screen, as shown below.",
        lambda result: study_file(result.study.settings).encode(),
    ),
    "on_screen.py": ("Script", "Runs that study file from Python.", lambda _: SCRIPT.encode()),
}


class Opener:
    """Opens other studies for one visitor, and owns the folder of their uploads."""

    def __init__(self, show: Callable[..., None], post: Callable[[Draw], Any]) -> None:
        self._show, self.message = show, Text()
        self._lane = Lane(post, lambda why: self.message.showing(paragraphs([why], "refusal"))())
        self._uploads: list[Study] = []

    @cached_property
    def folder(self) -> Path:
        self._temporary = tempfile.TemporaryDirectory(prefix="lsm-", ignore_cleanup_errors=True)
        return Path(self._temporary.name)

    def run(self, doing: str, compute: Callable[[], Any], then: Callable[[Any], Any]) -> None:
        def steps() -> Steps:
            yield [partial(then, compute()), self.message.showing("")]

        self.message.showing(paragraphs([doing], "finding"))()
        self._lane.start(steps())

    def example(self, name: str, query: dict[str, str] | None = None) -> None:
        show = partial(self._opened, example=name, query=query)
        self.run(f"Opening {name}…", partial(shared_study, name), show)

    def upload(self, filename: str, content: bytes, table: dict | None = None) -> None:
        def opening(folder: Path) -> Study:
            self._uploads.append(study := uploads.open_upload(filename, content, folder, table))
            return study

        self.run(f"Opening {filename}…", partial(opening, self.folder), self._opened)

    def _opened(self, study: Study, **link: Any) -> None:
        self._show(study, **link)
        self._forget(but=study)

    def _forget(self, but: Study | None = None) -> None:
        for study in [each for each in self._uploads if each is not but]:
            self._uploads.remove(study)
            uploads.forget_upload(study, self.folder)

    def close(self) -> None:
        self._lane.cancel()
        self._forget()
        if hasattr(self, "_temporary"):
            self._temporary.cleanup()


class Files(View):
    def __init__(self, store: Store, opener: Opener) -> None:
        super().__init__(store)
        self.opener, self.settings, self.refusal = opener, Text(weight=1), Text()
        self.form = column(weight=0)
        self.upload = pmui.FileInput(
            label="Upload",
            accept=".zip,.csv,.txt,.tsv,.xlsx",
            max_file_size=uploads.MAX_UPLOAD_BYTES,
            **_BUTTON,
        )
        self.upload.param.watch(self._uploaded, "value")
        limits = (
            "A zipped folder with its study.toml, or a CSV or Excel table with a row per sample. "
            f"At most {uploads.MAX_UPLOAD_BYTES / 1e6:,.0f} MB, and "
            f"{uploads.MAX_UNPACKED_BYTES / 1e6:,.0f} MB unpacked. Only you see it, and it is "
            "deleted when you close this tab."
        )
        downloads = [name for name in DOWNLOADS if self.study.has_maps or name != "maps.zip"]
        own = [line(self.upload, Text(limits, share=1)), self.form, opener.message]
        self.layout = row(
            column(
                card("Examples", "", *map(self._example, EXAMPLES), weight=0),
                card("Your own study", "", *own),
            ),
            column(
                card("Download", "", *map(self._download, downloads), self.refusal, weight=0),
                card(STUDY_FILE, "this page's address holds the same settings", self.settings),
            ),
        )

    def _example(self, name: str) -> Any:
        button = pmui.Button(label=name.capitalize(), **_BUTTON)
        button.on_click(lambda event: self.opener.example(name))
        fetched = " Fetched from its publisher when first opened." * bool(EXAMPLES[name].url)
        return line(button, Text(f"{EXAMPLES[name].description}.{fetched}", share=1))

    def _download(self, filename: str) -> Any:
        label, about, make = DOWNLOADS[filename]

        async def content() -> io.BytesIO | None:
            self.refusal.showing("")()
            try:
                if self.store.result is None:
                    raise InputError("nothing has been run yet. Mend the settings first.")
                with button.param.update(loading=True):
                    return io.BytesIO(await asyncio.to_thread(make, self.store.result))
            except Exception as error:
                self.refusal.showing(paragraphs([explanation(error)], "refusal"))()
                raise

        button = pmui.FileDownload(callback=content, filename=filename, label=label, **_BUTTON)
        return line(button, Text(about, share=1))

    def _uploaded(self, event: Any) -> None:
        if not event.new:
            return
        filename, content = self.upload.filename, event.new
        self.upload.value = None
        self.form.clear()
        if filename.lower().endswith(".zip"):
            self.opener.upload(filename, content)
        else:
            columns = partial(uploads.table_columns, filename, content, self.opener.folder)
            self.opener.run(f"Reading {filename}…", columns, partial(self._ask, filename, content))

    def _ask(self, filename: str, content: bytes, columns: list[str]) -> None:
        """What a table's columns mean cannot be guessed safely."""
        one = partial(select, options={"(none)": "", **{c: c for c in columns}}, value="")
        several = partial(pmui.MultiChoice, options=columns, **_FIELD)
        fields = {
            "label": one("Landslide or not"),
            "x": one("x or longitude"),
            "y": one("y or latitude"),
            "crs": pmui.TextInput(
                label="CRS of x and y", placeholder="EPSG:4326", size="small", **_FIELD
            ),
            "categorical": several(label="Classes, such as rock type"),
            "circular": several(label="Directions, such as aspect"),
            "ignore": several(label="Not factors, such as an id"),
        }

        def submit(event: Any) -> None:
            table = {key: field.value for key, field in fields.items() if field.value}
            self.opener.upload(filename, content, table)

        button = pmui.Button(
            label="Open table", on_click=submit, **_BUTTON | {"variant": "contained"}
        )
        label, x, y, crs, *lists = fields.values()
        about = small(f"Say what the columns of {filename} are. All the others become factors.")
        self.form[:] = [text(about), line(label, crs), line(x, y), *lists, button]

    def steps(self, result: Result, pinned: Result | None) -> Steps:
        yield [
            self.settings.showing(Markup("<pre>{}</pre>").format(study_file(result.study.settings)))
        ]


_BUTTON = {
    "width": 120,
    "size": "small",
    "sx": style.BUTTON,
    "variant": "outlined",
    "margin": (2, 4, 2, 0),
}
_FIELD = {"margin": 0, "sizing_mode": "stretch_width"}
