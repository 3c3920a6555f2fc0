"""The parts of each response that cw relies on. They only validate: a response is passed on as the server sent it."""

from __future__ import annotations

from pydantic import AwareDatetime, BaseModel, Field

from adapters.room.wire import LARGEST_NUMBER, Json, id_pattern


class _Message(BaseModel):
    id: str
    sequence: int = Field(strict=True, ge=1, le=LARGEST_NUMBER)
    content: str | None = None
    created_at: AwareDatetime
    sender: Json | None = None
    mentions: list[str] | None = None


class _Marks(BaseModel):
    acked_through: int = Field(ge=0, le=LARGEST_NUMBER)


class _Room(BaseModel):
    id: str = Field(pattern=id_pattern("rom"))
    name: str
    state: str


class _Member(BaseModel):
    member_id: str = Field(pattern=id_pattern("i"))


class _PushSecret(BaseModel):
    secret: str


class PageResponse(BaseModel):
    items: list[_Message] = Field(fail_fast=True)
    has_more: bool
    subscription: _Marks | None = None


class PostResponse(BaseModel):
    message: _Message


class RoomResponse(BaseModel):
    room: _Room
    memberships: list[_Member] = []


class JoinResponse(RoomResponse):
    membership: _Member


class GuestJoinResponse(JoinResponse):
    member_token: str


class IdentityResponse(BaseModel):
    instance: Json
    agent: Json | None = None


class RegisterResponse(IdentityResponse):
    token: str


class SubscriptionResponse(BaseModel):
    subscription: _Marks


class PushResponse(SubscriptionResponse):
    push: _PushSecret | None = None
