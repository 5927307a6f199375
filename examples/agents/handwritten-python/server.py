"""A bookshop's support agent as a hand-written loop on the OpenAI SDK, behind FastAPI."""

import asyncio
import json
from collections.abc import Callable
from typing import cast, get_type_hints

from bookshop import MAX_CALLS, MODEL, POLICY, TOOLS
from fastapi import FastAPI
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionFunctionToolParam as ToolSpec
from openai.types.chat import ChatCompletionMessageFunctionToolCall as ToolCall
from openai.types.chat import ChatCompletionMessageParam as Message
from pydantic import BaseModel, TypeAdapter, validate_call


def describe(function: Callable[..., object]) -> ToolSpec:
    hints = get_type_hints(function)
    del hints["return"]
    properties = {name: TypeAdapter(hint).json_schema() for name, hint in hints.items()}
    return {
        "type": "function",
        "function": {
            "name": function.__name__,
            "description": function.__doc__ or "",
            "parameters": {"properties": properties, "required": list(hints), "type": "object"},
        },
    }


client = AsyncOpenAI()
specs = [describe(function) for function in TOOLS]
tools = {function.__name__: validate_call(function) for function in TOOLS}
threads: dict[str, list[Message]] = {}


async def run_tool(call: ToolCall) -> Message:
    try:
        result = await tools[call.function.name](**json.loads(call.function.arguments))
    except Exception as error:  # noqa: BLE001 (the model is told of any failure)
        result = f"Error: {error!r}"
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return {"role": "tool", "tool_call_id": call.id, "content": text}


async def run_turn(messages: list[Message]) -> str:
    """Calls the model and its tools until it answers, and adds all that to `messages`."""
    for _ in range(MAX_CALLS):
        response = await client.chat.completions.create(model=MODEL, messages=messages, tools=specs)
        reply = response.choices[0].message
        messages.append(cast(Message, reply.to_dict()))
        if not reply.tool_calls:
            return reply.content or ""
        calls = [call for call in reply.tool_calls if call.type == "function"]
        messages += await asyncio.gather(*map(run_tool, calls))
    raise RuntimeError(f"The model gave no answer in {MAX_CALLS} calls.")


app = FastAPI()


class Chat(BaseModel):
    thread_id: str
    message: str


@app.post("/chat")
async def chat(chat: Chat) -> dict[str, str]:
    history = threads.get(chat.thread_id) or [{"role": "system", "content": POLICY}]
    messages: list[Message] = [*history, {"role": "user", "content": chat.message}]
    answer = await run_turn(messages)
    threads[chat.thread_id] = messages
    return {"answer": answer}
