"""Keeping an assignment's conversation and the one that a Room's mentions go to the same."""

from __future__ import annotations

from cw_tui.config.settings import AgentEntry
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.conversation import BOUND_AS
from cw_tui.store import rooms
from cw_tui.store.locks import is_serving


def bound_settings(agent: AgentEntry, room: rooms.Binding) -> AgentEntry:
    update: dict[str, object] = {"adapter": room.adapter, "session": room.session}
    if agent.adapter not in ("auto", room.adapter):  # one adapter's options and channel mean nothing to another
        update |= {"options": {}, "channel": "auto"}
    return agent.model_copy(update=update)


def settings_with_room(assignment: Assignment) -> AgentEntry:
    """Mentions go to the conversation that `cw room serve` bound. A plan that has or names its own keeps that."""
    settings = assignment.settings
    conversation = assignment.conversation
    room = rooms.binding_of_agent(assignment.store, assignment.worker)
    if room is None:
        return settings
    if assignment.is_supervised:
        if not is_serving(assignment.store.project):
            return settings
        if conversation.session or settings.session != "latest":
            return settings
        if settings.adapter not in ("auto", room.adapter):
            # The Room goes along, and must not be led into a conversation that nobody has named.
            return settings.model_copy(update={"session": "new"})
    if room.session == "new" and conversation.session:
        conversation[BOUND_AS] = ["", ""]  # unlike any binding, so that the earlier conversation is forgotten
    return bound_settings(settings, room)


def take_room_along(assignment: Assignment, earlier_session: str | None) -> None:
    """A Room's binding follows when its conversation gets an id, or is replaced."""
    store = assignment.store
    room = rooms.binding_of_agent(store, assignment.worker)
    if room is None or assignment.kind == "task":
        return
    if room.session == earlier_session or not assignment.is_supervised or is_serving(store.project):
        conversation = assignment.conversation
        binding = rooms.Binding(assignment.worker, conversation.adapter or "", conversation.session or "new")
        rooms.move_binding(store, binding)
