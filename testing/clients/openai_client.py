"""Python's openai package, with a tool loop over chat completions and one over Responses."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from openai import OpenAI, omit
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

GET_WEATHER = {
    "name": "get_weather",
    "description": "Gives the weather in a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
        "additionalProperties": False,
    },
    "strict": True,
}

system, *questions = sys.argv[1:]
client = OpenAI()


def get_weather(arguments: str) -> str:
    return f"It is sunny in {json.loads(arguments)['city']}."


def over_chat(streamed: bool) -> Iterator[dict[str, object]]:
    """A stream does not ask for its usage, as is the default, so it reports none."""
    messages: list[object] = [{"role": "system", "content": system}]
    settings: dict[str, Any] = {
        "model": "gpt-5",
        "tools": [{"type": "function", "function": GET_WEATHER}],
        "messages": messages,
    }
    for question in questions:
        messages.append({"role": "user", "content": question})
        usage, tool_runs = [], 0
        while True:
            if streamed:
                with client.chat.completions.stream(**settings) as stream:
                    reply: ChatCompletion = stream.get_final_completion()
            else:
                reply = client.chat.completions.create(**settings)
            if used := reply.usage:
                details = used.prompt_tokens_details
                read = details.cached_tokens if details else None
                usage.append(usage_of(used.prompt_tokens, used.completion_tokens, read))
            message = reply.choices[0].message
            messages.append(message)
            if not message.tool_calls:
                break
            for call in message.tool_calls:
                assert call.type == "function"
                result = get_weather(call.function.arguments)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
                tool_runs += 1
        yield {"answer": message.content, "toolRuns": tool_runs, "usage": usage}


def over_responses(streamed: bool) -> Iterator[dict[str, object]]:
    """Each request holds only what is new, and names the response that it follows."""
    settings: dict[str, Any] = {
        "model": "gpt-5",
        "instructions": system,
        "tools": [{"type": "function", **GET_WEATHER}],
        "previous_response_id": omit,
    }
    for question in questions:
        settings["input"] = question
        usage, tool_runs = [], 0
        while settings["input"]:
            if streamed:
                with client.responses.stream(**settings) as stream:
                    reply: Response = stream.get_final_response()
            else:
                reply = client.responses.create(**settings)
            if used := reply.usage:
                read = used.input_tokens_details.cached_tokens
                usage.append(usage_of(used.input_tokens, used.output_tokens, read))
            settings["previous_response_id"] = reply.id
            settings["input"] = [
                {
                    "type": "function_call_output",
                    "call_id": item.call_id,
                    "output": get_weather(item.arguments),
                }
                for item in reply.output
                if item.type == "function_call"
            ]
            tool_runs += len(settings["input"])
        yield {"answer": reply.output_text, "toolRuns": tool_runs, "usage": usage}


def usage_of(sent: int, written: int, read: int | None) -> dict[str, int | None]:
    return {"input": sent, "output": written, "cacheRead": read}


for api, converse in [("chat", over_chat), ("responses", over_responses)]:
    for mode in ["plain", "streamed"]:
        for turn in converse(mode == "streamed"):
            print(json.dumps({"form": f"{api}, {mode}", **turn}))
