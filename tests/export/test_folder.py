import errno
import json
from pathlib import Path

import pytest

from lsm_core import InputError
from lsm_core.export.folder import publish


def put(folder, **files):
    makers = {
        f"{n.replace('_', '/')}.txt": v if callable(v) else v.encode for n, v in files.items()
    }
    publish(folder, makers, {"software": "lsm-core"})


def listing(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_new_results_replace_ours_and_keep_the_users(tmp_path):
    put(tmp_path, a="1", maps_old="2", maps_edited="3")
    (tmp_path / "maps/mine.txt").write_text("mine")
    (tmp_path / "maps/edited.txt").write_text("now mine")
    put(tmp_path, a="4")
    assert listing(tmp_path) == {
        "a.txt": "4",
        "maps/mine.txt": "mine",
        "maps/edited.txt": "now mine",
    }


@pytest.mark.parametrize("name", ["a.txt", "manifest.json"])
def test_a_file_that_is_not_ours_is_refused_before_any_work(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"has {name}, which lsm-core did not write"):
        put(tmp_path, a=pytest.fail)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_a_full_disk_leaves_earlier_results_whole(tmp_path):
    def fill():
        raise OSError(errno.ENOSPC, "No space left on device")

    put(tmp_path, a="1", b="2")
    with pytest.raises(InputError, match="No space left"):
        put(tmp_path, a="3", b=fill)
    assert listing(tmp_path) == {"a.txt": "1", "b.txt": "2"}


def test_a_kill_between_two_moves_leaves_no_manifest_and_is_mended(tmp_path, monkeypatch):
    put(tmp_path, a="1", b="2")
    replace = Path.replace

    def dying(self, target):
        if target == tmp_path / "b.txt":
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        put(tmp_path, a="3", b="4")
    assert not (tmp_path / "manifest.json").exists()
    put(tmp_path, b="5")
    assert listing(tmp_path) == {"b.txt": "5"}


def test_a_manifest_cannot_point_outside_its_folder(tmp_path):
    put(tmp_path / "first", a="1")
    manifest = json.loads((tmp_path / "first/manifest.json").read_text())
    manifest["files"] = {"../first/a.txt": manifest["files"]["a.txt"]}
    (tmp_path / "second").mkdir()
    (tmp_path / "second/manifest.json").write_text(json.dumps(manifest))
    put(tmp_path / "second", b="2")
    assert listing(tmp_path / "first") == {"a.txt": "1"}
