"""The dashboard: pin what you have, change something, and see the difference."""

from __future__ import annotations

import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from lsm_core.errors import InputError

if TYPE_CHECKING:
    from lsm_core.study.study import Study


def dashboard(study: Study | str | Path = "simulated", height: int = 860) -> Any:
    """The dashboard for a notebook cell, on a study, a study file or an example's name."""
    import panel as pn

    from lsm_apps.dashboard.app import Dashboard
    from lsm_apps.dashboard.files import shared_study

    opened = shared_study(str(study)) if isinstance(study, str | Path) else study
    if pn.state.curdoc and pn.state.curdoc.session_context:
        pn.extension("tabulator")
        return Dashboard(opened).page
    pn.extension("tabulator", inline=True)
    return Dashboard(opened, height=height).page


def serve(study: Study, port: int = 5006, address: str = "127.0.0.1", show: bool = True) -> None:
    """Serve the dashboard until interrupted. All visitors share what has been computed."""
    threading.Thread(target=_warm_up, args=(study,), daemon=True).start()
    import panel as pn

    import lsm_apps.dashboard.app  # noqa: F401 (so that the first visitor need not wait for it)

    try:
        pn.serve(
            lambda: dashboard(study),
            port=port,
            address=address,
            show=show,
            title="lsm-core",
            websocket_origin=[f"{host}:{port}" for host in _own_names(address)],
            unused_session_lifetime_milliseconds=15_000,
            check_unused_sessions_milliseconds=5000,
        )
    except OSError as error:
        raise InputError(
            f"cannot listen on {address}:{port}: {error.strerror}. Choose another --port."
        ) from None


def _own_names(address: str) -> set[str]:
    """What visitors may call this server. A page from any other site is refused a connection."""
    names = {"localhost", "127.0.0.1", address}
    if address == "0.0.0.0":
        cards = psutil.net_if_addrs().values()
        names |= {each.address for card in cards for each in card if each.family == socket.AF_INET}
        names.add(socket.gethostname())
    return names


def _warm_up(study: Study) -> None:
    """Make the first page's preview while Panel loads and the browser starts."""
    with suppress(InputError):  # the page will show it
        for model in study.plan().values():
            model.preview.skill  # noqa: B018
            if study.has_maps:
                model.preview.scores(study.grid.view())
