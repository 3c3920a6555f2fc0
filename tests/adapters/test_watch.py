"""The shared file watch, by each of its means."""

import asyncio
import shutil

import pytest

from adapters import watch
from adapters.watch import FileWatcher


class Listener:
    """Reads the file whenever it is told to, as cw's listeners do."""

    def __init__(self, watcher, path):
        self.path = path
        self.text = "not read yet"
        self.told = asyncio.Event()
        watcher.watch([path], self.read)

    def read(self):
        self.text = self.path.read_text() if self.path.exists() else None
        self.told.set()

    async def until(self, text):
        async with asyncio.timeout(30):
            while self.text != text:
                self.told.clear()
                await self.told.wait()


@pytest.fixture(params=["this system's", "watchfiles"])
async def watcher(request, monkeypatch):
    if request.param == "watchfiles":
        monkeypatch.setattr(watch, "_has_inotify", lambda: False)
    monkeypatch.setattr("inotify_simple.find_library", lambda name: None)  # it would start a process
    async with FileWatcher() as watcher:
        yield watcher


async def test_a_file_is_followed_through_saves_of_every_kind(watcher, tmp_path):
    plan = Listener(watcher, tmp_path / "PLAN.md")
    await plan.until(None)
    for text in ("new", "in place"):
        plan.path.write_text(text)
        await plan.until(text)
    for text in ("renamed over it", "and again"):
        (tmp_path / "draft").write_text(text)
        (tmp_path / "draft").replace(plan.path)
        await plan.until(text)
    plan.path.unlink()
    await plan.until(None)


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda folder: folder.rename(folder.with_name("moved"))])
async def test_a_folder_that_comes_goes_and_comes_again_is_watched_anew(watcher, tmp_path, remove):
    pause = Listener(watcher, tmp_path / "a/b/PAUSE")
    await pause.until(None)
    for text in ("first", "second"):
        pause.path.parent.mkdir(parents=True, exist_ok=True)
        pause.path.write_text(text)
        await pause.until(text)
        pause.path.write_text("edited")
        await pause.until("edited")
        shutil.rmtree(tmp_path / "a/moved", ignore_errors=True)
        remove(pause.path.parent)
        await pause.until(None)


async def test_a_change_in_a_flood_of_others_is_not_lost(watcher, tmp_path):
    plan = Listener(watcher, tmp_path / "PLAN.md")
    await plan.until(None)
    for number in range(10_000):
        (tmp_path / f"noise-{number % 7}").write_text("x")
    plan.path.write_text("ticked")
    await plan.until("ticked")
