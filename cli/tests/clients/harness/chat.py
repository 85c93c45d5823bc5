"""OpenAI's Chat Completions API, which several clients speak."""

import json
from collections.abc import Iterator

from .client import Client, Item, Json, Move, text_of
from .steps import Call


class ChatClient(Client):
    def is_turn(self, path: str, body: Json) -> bool:
        return path.endswith("/chat/completions") and bool(body.get("tools"))

    def items(self, body: Json) -> Iterator[Item]:
        for message in body["messages"]:
            text = text_of(message.get("content") or "")
            if message["role"] == "assistant":
                for call in message.get("tool_calls") or []:
                    yield Item("call", call_id=call["id"])
            elif message["role"] == "tool":
                yield Item("result", text, message["tool_call_id"])
            else:
                yield Item("text", text)

    def reply(self, path: str, body: Json, move: Move, turn_id: str) -> Json | list[Json]:
        message: Json = {"role": "assistant"}
        if isinstance(move, str):
            message["content"], stop = move, "stop"
        else:
            calls = [_tool_call(index, *call) for index, call in enumerate(move.items())]
            message["tool_calls"], stop = calls, "tool_calls"
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        common = {"id": f"chat_{turn_id}", "created": 1, "model": body.get("model")}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": stop}
            return {**common, "object": "chat.completion", "choices": [choice], "usage": usage}
        chunk = {**common, "object": "chat.completion.chunk"}
        last = {"index": 0, "delta": {}, "finish_reason": stop}
        return [
            {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {**chunk, "choices": [last], "usage": usage},
        ]


def _tool_call(index: int, call_id: str, call: Call) -> Json:
    function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
    return {"index": index, "id": call_id, "type": "function", "function": function}
