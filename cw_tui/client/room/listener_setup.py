"""From the flags of `cw room wait`, `watch` or `serve`, and the settings, to a listener's options."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError

from adapters.errors import UsageProblem
from adapters.room.invite import origin
from adapters.room.wire import LONGEST_PUSH_URL, Filters
from adapters.tables import explain
from cw_tui.config.loading import LoadedSettings, load_settings
from cw_tui.config.room import RoomSettings
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.rooms.batch import WakeRules
from cw_tui.rooms.handler import ListenerOptions
from cw_tui.rooms.health import ListenerLog
from cw_tui.rooms.reader import PushTarget
from cw_tui.rooms.triggers import FILTERED, SETTLING, TIMERS, parse_triggers
from cw_tui.store.project import Project

CHECK_SECONDS = 60


@dataclass(frozen=True)
class ListenerFlags:
    """None stands for a flag that was not given."""

    seat: str | None
    config: Path | None
    cwd: Path
    log_level: str | None
    triggers: list[str]
    settle: float | None
    filters: Filters
    check_every: float | None
    timezone: str | None
    rearm: bool
    push_url: str | None
    push_port: int | None
    max_tries: int | None
    allow: list[str]


@dataclass(frozen=True)
class ListenerSetup:
    flags: ListenerFlags
    loaded: LoadedSettings
    options: ListenerOptions

    def log_to(self, stream: TextIO, default_level: str | None = None) -> ListenerLog:
        level = self.flags.log_level or default_level or self.loaded.settings.runtime.log_level
        return ListenerLog(stream, errors_only=level in ("warn", "error"), mask=self.options.secrets)


def set_up_listener(project: Project, flags: ListenerFlags) -> ListenerSetup:
    # With no overrides, since `serve` stores --adapter and --session in its binding.
    loaded = load_settings(project, flags.config)
    withhold_own_secrets(loaded)
    settings = _room_settings(loaded.settings.room, flags)
    rules = WakeRules(parse_triggers(flags.triggers, settings.timezone), flags.settle or 0, flags.filters)
    _refuse_flags_without_effect(flags, rules)
    secrets = Secrets(project.root, loaded)
    for check in rules.of_kind("check"):
        secrets.include_command(check.argument)
    check_every = flags.check_every or CHECK_SECONDS
    options = ListenerOptions(rules, settings, check_every, flags.rearm, _push(flags), flags.cwd, secrets)
    return ListenerSetup(flags, loaded, options)


def _room_settings(settings: RoomSettings, flags: ListenerFlags) -> RoomSettings:
    values = settings.model_dump()
    values["allow"] = settings.allow + flags.allow
    if flags.timezone is not None:
        values["timezone"] = flags.timezone
    if flags.max_tries is not None:
        values["max_tries"] = flags.max_tries
    try:
        return RoomSettings.model_validate(values)
    except ValidationError as error:
        raise UsageProblem(f"On the command line, {explain(error)}.") from None


def _refuse_flags_without_effect(flags: ListenerFlags, rules: WakeRules) -> None:
    needed_triggers = (
        ("--settle", flags.settle is not None, SETTLING),
        ("--grep", flags.filters.q is not None, FILTERED),
        ("--from-instance", flags.filters.sender_instance_id is not None, FILTERED),
        ("--from-agent", flags.filters.sender_agent_id is not None, FILTERED),
        ("--rearm", flags.rearm, TIMERS),
        ("--check-every", flags.check_every is not None, ("check",)),
    )
    for flag, is_given, kinds in needed_triggers:
        if is_given and not rules.of_kind(*kinds):
            raise UsageProblem(f"{flag} does nothing without --on {'|'.join(kinds)}. Add that, or leave it out.")
    if flags.timezone and not any(trigger.uses_zone for trigger in rules.triggers):
        raise UsageProblem("--timezone does nothing without --on cron, or --on at with no offset. Leave it out.")


def _push(flags: ListenerFlags) -> PushTarget | None:
    if flags.push_url is None and flags.push_port is None:
        return None
    if not (flags.push_url and flags.push_port):
        raise UsageProblem("Push needs both --push-url and --push-port, the loopback port to which that address leads.")
    if len(flags.push_url) > LONGEST_PUSH_URL:
        raise UsageProblem(f"--push-url is over the Room's limit of {LONGEST_PUSH_URL} characters.")
    scheme_and_host = "/".join(flags.push_url.split("/")[:3])
    origin(scheme_and_host)  # raises if it is no valid origin
    return PushTarget(flags.push_url, flags.push_port)
