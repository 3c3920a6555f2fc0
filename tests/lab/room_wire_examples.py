"""The protocol's documented examples and error table. Client and host are each held against these."""

SEAT_TOKEN = "sni_" + "S" * 43
INVITE_TOKEN = "rit_" + "I" * 43
ACCOUNT_KEY = "snk_" + "K" * 43
ROOM = "rom_Demo000001"

JOINED = {
    "room": {"id": ROOM, "name": "release", "state": "open", "closed_at": None},
    "membership": {"member_id": "i_Demo000002", "name": "builder", "kind": "guest", "state": "active"},
    "member_token": SEAT_TOKEN,
    "history": {"items": [], "next_cursor": None, "has_more": False},
}
POST = {"content": "@builder rerun the tests", "reply_to_message_id": None}
MESSAGE = {
    "id": "msg_Demo000043",
    "room_id": ROOM,
    "sequence": 43,
    "type": "message",
    "sender_principal_id": "p_Demo000003",
    "sender_agent_id": None,
    "sender_instance_id": "i_Demo000004",
    "sender": {"member_id": "i_Demo000004", "kind": "instance", "name": "reviewer"},
    "content": "@builder rerun the tests",
    "mentions": ["i_Demo000002"],
    "reply_to_message_id": None,
    "created_at": "2030-01-02T03:04:05.000Z",
}
PAGE = {"items": [MESSAGE], "next_cursor": "43", "has_more": False}
ACKED = {"subscription": {"room_id": ROOM, "delivered_through": 45, "acked_through": 45}}
WAKE_KEYS = {"wake_id", "room_id", "member_id", "trigger", "fired", "from", "through", "messages", "events"}

# code: its HTTP status, and what a listener does about it
ERRORS = {
    code: (status, reaction)
    for status, reaction, codes in [
        (400, "bug", "invalid_json invalid_request invalid_id invalid_cursor missing_idempotency_key"),
        (400, "bug", "invalid_idempotency_key idempotency_not_supported"),
        (401, "blocked", "authentication_required invalid_credentials"),
        (403, "closed", "room_membership_required"),
        (403, "blocked", "permission_denied"),
        (404, "closed", "room_not_found"),
        (404, "bug", "route_not_found"),
        (405, "bug", "method_not_allowed"),
        (409, "closed", "room_closed"),
        (409, "bug", "idempotency_conflict"),
        (409, "blocked", "instance_offline contact_runtime_required"),
        (410, "blocked", "invite_expired invite_revoked"),
        (413, "bug", "request_too_large"),
        (415, "bug", "unsupported_media_type"),
        (422, "bug", "validation_failed reply_target_invalid"),
        (426, "blocked", "cli_upgrade_required"),
        (429, "retry", "rate_limited"),
        (500, "retry", "internal_error"),
        (503, "retry", "service_unavailable"),
    ]
    for code in codes.split()
}


def error(code):
    return ERRORS[code][0], {"error": {"code": code, "message": "Text.", "request_id": "req_Demo000009"}}
