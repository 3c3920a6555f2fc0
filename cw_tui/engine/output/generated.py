"""cw's folder in the project, and the plan and settings that it wrote from a sentence. What is deleted comes back."""

from __future__ import annotations

import logging
from pathlib import Path

from adapters.files import write_atomically
from cw_tui.store.database import Store
from cw_tui.store.project import create_cyber_dir
from cw_tui.store.runs import run_document, update_run

log = logging.getLogger(__name__)


class GeneratedFiles:
    def __init__(self, store: Store, run: int, folder: Path) -> None:
        self._store = store
        self._run = run
        self._root = store.project.root
        self._folder = folder
        self._texts: dict[str, str] = run_document(store, run, "generated")
        self._had_folder = False
        self._was_deleted = False
        self._has_warned = False

    def __contains__(self, path: Path) -> bool:
        return any(self._root / name == path for name in self._texts)

    def keep(self, path: Path, text: str) -> None:
        """If it is a generated file, this is now the text to restore."""
        for name, kept in self._texts.items():
            if self._root / name == path and kept != text:
                self._texts[name] = text
                update_run(self._store, self._run, generated=self._texts)

    def restore(self) -> None:
        if not self._root.is_dir():
            return
        try:
            self.create_folder()
            for name, text in self._texts.items():
                path = self._root / name
                if not path.exists():
                    create_cyber_dir(path.parent)
                    write_atomically(path, text)
        except OSError as error:
            self.warn(error)

    def create_folder(self) -> None:
        """Raises `OSError`."""
        marker = self._folder / ".gitignore"
        if self._had_folder and not marker.exists():
            self._was_deleted = True
        create_cyber_dir(self._folder)
        self._store.project.leave_token()
        self._had_folder = marker.exists()

    def take_deletion(self) -> bool:
        """Whether the folder was found deleted since the last call."""
        was_deleted = self._was_deleted
        self._was_deleted = False
        return was_deleted

    def warn(self, error: OSError) -> None:
        if not self._has_warned:
            log.warning(
                "Cannot write in %s (%s). The run continues, and the store keeps its records.",
                self._folder,
                error.strerror,
            )
        self._has_warned = True
