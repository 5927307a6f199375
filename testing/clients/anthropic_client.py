"""Python's anthropic package, with a tool loop over the Messages API."""

import json
import sys
from typing import Any

from anthropic import Anthropic
from anthropic.types import Message, MessageParam, ToolParam, ToolResultBlockParam

GET_WEATHER: ToolParam = {
    "name": "get_weather",
    "description": "Gives the weather in a city.",
    "input_schema": {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
    },
}

system, *questions = sys.argv[1:]
client = Anthropic()


def take_turn(form: str, messages: list[MessageParam]) -> dict[str, object]:
    settings: dict[str, Any] = {
        "model": "claude-haiku-4-5",
        "system": system,
        "tools": [GET_WEATHER],
        "messages": messages,
    }
    if form.startswith("thinking"):
        settings["thinking"] = {"type": "enabled", "budget_tokens": 2048}
        settings["cache_control"] = {"type": "ephemeral"}
    counted = client.messages.count_tokens(**settings).input_tokens
    replies: list[Message] = []
    tool_runs = 0
    while True:
        if form.endswith("streamed"):
            with client.messages.stream(max_tokens=4096, **settings) as stream:
                reply: Message = stream.get_final_message()
        else:
            reply = client.messages.create(max_tokens=4096, **settings)
        replies.append(reply)
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            break
        results: list[ToolResultBlockParam] = [
            {
                "type": "tool_result",
                "tool_use_id": block.id,
                "content": f"It is sunny in {block.input['city']}.",
            }
            for block in reply.content
            if block.type == "tool_use"
        ]
        tool_runs += len(results)
        messages.append({"role": "user", "content": results})
    blocks = [block for reply in replies for block in reply.content]
    return {
        "form": form,
        "answer": "".join(block.text for block in blocks if block.type == "text"),
        "toolRuns": tool_runs,
        "usage": [usage_of(reply) for reply in replies],
        "thought": any(block.type == "thinking" and block.signature for block in blocks),
        "counted": counted,
    }


def usage_of(reply: Message) -> dict[str, int]:
    read = reply.usage.cache_read_input_tokens or 0
    written = reply.usage.cache_creation_input_tokens or 0
    return {
        "input": reply.usage.input_tokens + read + written,
        "output": reply.usage.output_tokens,
        "cacheRead": read,
    }


for form in ["plain", "streamed", "thinking, plain", "thinking, streamed"]:
    history: list[MessageParam] = []
    for question in questions:
        history.append({"role": "user", "content": question})
        print(json.dumps(take_turn(form, history)))
