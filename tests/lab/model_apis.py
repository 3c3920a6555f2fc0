"""One reply of a model in the shape of each API: whole, and as the events of a stream."""

import json
import time
import uuid
from dataclasses import dataclass


@dataclass
class ToolCall:
    name: str
    arguments: dict


@dataclass
class ModelReply:
    model: str
    text: str
    call: ToolCall | None
    """Takes the place of the text."""
    tokens_in: int
    tokens_out: int


def anthropic_messages(reply):
    if reply.call:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": reply.call.name, "input": reply.call.arguments}
        opening = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.call.arguments)}
    else:
        block = {"type": "text", "text": reply.text}
        opening = block | {"text": ""}
        delta = {"type": "text_delta", "text": reply.text}
    stop = {"stop_reason": "tool_use" if reply.call else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": reply.tokens_in, "output_tokens": reply.tokens_out}
    whole = {
        "id": _new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": [block],
        "usage": usage,
        **stop,
    }
    events = [
        {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    return whole, _named_stream(events)


def openai_responses(reply):
    if reply.call:
        item = _function_call(reply.call)
        opening = item | {"arguments": ""}
        delta = {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
    else:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
        opening = item | {"content": []}
        delta = {"type": "response.output_text.delta", "content_index": 0, "delta": reply.text}
    total = reply.tokens_in + reply.tokens_out
    whole = {
        "id": _new_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": reply.model,
        "status": "completed",
        "output": [item],
        "usage": {"input_tokens": reply.tokens_in, "output_tokens": reply.tokens_out, "total_tokens": total},
    }
    events = [
        {"type": "response.created", "response": whole | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": opening},
        delta | {"item_id": item["id"], "output_index": 0},
        {"type": "response.output_item.done", "output_index": 0, "item": item | {"status": "completed"}},
        {"type": "response.completed", "response": whole},
    ]
    return whole, _named_stream(events)


def chat_completions(reply):
    message = {"role": "assistant", "content": reply.text}
    finish = "stop"
    if reply.call:
        function = {"name": reply.call.name, "arguments": json.dumps(reply.call.arguments)}
        message["content"] = None
        message["tool_calls"] = [{"index": 0, "id": _new_id("call"), "type": "function", "function": function}]
        finish = "tool_calls"
    total = reply.tokens_in + reply.tokens_out
    usage = {"prompt_tokens": reply.tokens_in, "completion_tokens": reply.tokens_out, "total_tokens": total}
    head = {"id": _new_id("chatcmpl"), "created": int(time.time()), "model": reply.model}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    whole = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [
        chunk | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return whole, f"{stream}data: [DONE]\n\n"


def api_at(path):
    apis = {"/messages": anthropic_messages, "/responses": openai_responses, "/chat/completions": chat_completions}
    for ending, api in apis.items():
        if path.endswith(ending):
            return api
    return None


def _function_call(call):
    namespace, _, name = call.name.rpartition(".")
    item = {
        "type": "function_call",
        "id": _new_id("fc"),
        "call_id": _new_id("call"),
        "name": name,
        "arguments": json.dumps(call.arguments),
    }
    if namespace:
        item["namespace"] = namespace
    return item


def _named_stream(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
