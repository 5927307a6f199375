"""An agent for LangGraph Server, with the time in its prompt and a tool that calls a backend."""

import os
from datetime import UTC, datetime

import httpx
from langchain_core.messages import AnyMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

backend = httpx.AsyncClient(base_url=os.environ["SEARCH_ORIGIN"])


@tool
async def search(query: str) -> str:
    """Searches the shop's pages."""
    return (await backend.get("/search", params={"q": query})).text


model = ChatOpenAI(model="gpt-4o").bind_tools([search])


async def call_model(state: MessagesState) -> dict[str, list[AnyMessage]]:
    system = SystemMessage(f"Help the shop's customers. It is {datetime.now(UTC).isoformat()}.")
    return {"messages": [await model.ainvoke([system, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode([search]))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
graph = builder.compile()
