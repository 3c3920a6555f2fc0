"""The secrets of one project."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from adapters.errors import Problem
from adapters.key_shapes import find_keys
from adapters.notify import network
from adapters.process.withheld import ACCOUNT_KEY, own_environment, withhold
from adapters.room.wire import without_secrets
from cw_tui.config.env_files import EnvFiles, every_value_in
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.model_key import consented_model, find_key, personal_key_folder
from cw_tui.core.masking.assignments import Variable, assignments
from cw_tui.core.masking.known import KnownSecrets, with_names
from cw_tui.core.masking.unknown import unknown_secrets
from cw_tui.core.masking.values import Secret, secrets_among
from cw_tui.core.masking.words import random_characters

# The wait between full scans, as a multiple of how long the last one took. So they take at most 1% of the time.
SCAN_INTERVAL_FACTOR = 100


class Secrets:
    """Call it to mask a text. Do that where the text enters cw, before it is cut or escaped."""

    def __init__(self, root: Path, loaded: LoadedSettings) -> None:
        self._known = KnownSecrets()
        self._folders = {folder: EnvFiles(folder) for folder in (root, personal_key_folder())}
        self._public = set(root.parts)
        self._next_full_scan = 0.0
        self._learn(list(own_environment().items()))
        self._learn(list(_variables_of(loaded.raw)))
        self._learn(list(_model_keys(root, loaded)))
        for address in _addresses(loaded):
            self._known.add(Secret("NOTIFY_SECRET", text) for text in network.spellings(address))
        self._known.add(Secret("NOTIFY_SECRET", text) for text in _secrets_of_reply_topics(loaded))
        self.refresh()

    def __call__(self, text: str) -> str:
        return _mask(text, self._known)

    def include(self, folder: Path) -> None:
        """An agent's folder, which may lie outside the project."""
        self._folders.setdefault(folder, EnvFiles(folder))
        self._public.update(folder.parts)
        self.refresh(folder)

    def include_command(self, command: str) -> None:
        """A command of the owner's that is not in the settings."""
        self._learn(list(assignments(command)))

    def refresh(self, folder: Path | None = None) -> None:
        """Call it once a turn or a command has run, before its output is masked: it may have written a `.env`.

        Name the folder in which it ran. Otherwise the folders of all agents are scanned.
        """
        is_full_scan_due = folder is None or time.monotonic() >= self._next_full_scan
        if folder is not None and folder not in self._folders:
            self._read(EnvFiles(folder))  # not remembered, since a proof's copy does not last
        if is_full_scan_due:
            self._read_all()
        elif folder in self._folders:
            self._read(self._folders[folder])

    def _read_all(self) -> None:
        began = time.monotonic()
        for files in self._folders.values():
            self._read(files)
        self._next_full_scan = began + (time.monotonic() - began) * SCAN_INTERVAL_FACTOR

    def _read(self, files: EnvFiles) -> None:
        for text in files.changed_texts():
            self._learn(every_value_in(text), any_name=True)

    def _learn(self, variables: Sequence[Variable], *, any_name: bool = False) -> None:
        self._known.add(secrets_among(variables, self._public, any_name=any_name))


def mask_without_project(text: str) -> str:
    """For an error that may have come before the project or its settings were known."""
    known = KnownSecrets()
    known.add(secrets_among(list(own_environment().items()), (), any_name=False))
    return _mask(text, known)


def withhold_own_secrets(loaded: LoadedSettings) -> list[str]:
    """Call it before anything is started that is not cw. Returns the names of the variables in the addresses."""
    names = [name for address in _addresses(loaded) for name in network.secret_variables(address)]
    withhold([ACCOUNT_KEY, *names])
    return names


def _mask(text: str, known: KnownSecrets) -> str:
    if not text:  # as most of an observation's fields are
        return text
    spans = [*known.spans_in(text), *unknown_secrets(text, find_keys)]
    return without_secrets(with_names(text, spans))


def _addresses(loaded: LoadedSettings) -> set[str]:
    addresses = set()
    for settings in (loaded.settings, *loaded.agents):
        addresses.update(settings.notify.urls)
        if settings.notify.webhook:
            addresses.add(settings.notify.webhook)
        if settings.notify.replies:
            addresses.add(settings.notify.replies)
    return addresses


def _secrets_of_reply_topics(loaded: LoadedSettings) -> Iterator[str]:
    for setting in {settings.notify.replies for settings in (loaded.settings, *loaded.agents)}:
        if setting:
            from cw_tui.config.replies import topic_secrets

            yield from topic_secrets(setting)


def _model_keys(root: Path, loaded: LoadedSettings) -> Iterator[Variable]:
    """The keys of the models, whatever their variables are called."""
    for name in _key_variables(loaded):
        is_the_key_itself = not name.isupper() and random_characters(name) > 0
        if is_the_key_itself:
            yield "MODEL_KEY", name
        else:
            with contextlib.suppress(Problem):  # the judge reports it
                yield "MODEL_KEY", find_key(root, name) or ""


def _key_variables(loaded: LoadedSettings) -> set[str]:
    names = set()
    for agent in loaded.agents:
        for model in (consented_model(agent.judge), agent.ocr.vlm):
            if model and model.api_key_env:
                names.add(model.api_key_env)
    return names


def _variables_of(setting: object, name: str = "") -> Iterator[Variable]:
    """Every name with a value in the settings: a header, an agent's `env`, and what a command or an address assigns."""
    if isinstance(setting, dict):
        for key, value in setting.items():
            if key != "notify":
                yield from _variables_of(value, key)
    elif isinstance(setting, list):
        for item in setting:
            yield from _variables_of(item, name)
        yield from assignments(" ".join(word for word in setting if isinstance(word, str)))
    elif isinstance(setting, str):
        yield name, setting
        yield from assignments(setting)
