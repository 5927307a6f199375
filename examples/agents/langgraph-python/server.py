"""A bookshop's support agent as a LangGraph graph, behind FastAPI."""

from pathlib import Path

from fastapi import FastAPI
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

POLICY = SystemMessage((Path(__file__).parent.parent / "policy.md").read_text())


# A real shop would call its own systems in these.
@tool
def get_order(order: str) -> dict[str, object]:
    """Gives an order's status, items, charges and town."""
    return {"order": order, "status": "shipped", "total": 22.45, "town": "Ludlow"}


@tool
def track_parcel(order: str) -> dict[str, object]:
    """Gives the carrier's latest event for a shipped order."""
    return {"event": "At the regional depot", "workingDaysAgo": 5}


@tool
def search_catalogue(query: str) -> dict[str, object]:
    """Finds up to three books by title, author or subject, with price and stock."""
    return {"books": [{"title": query, "price": 12.99, "inStock": True}]}


@tool
def cancel_order(order: str) -> str:
    """Cancels an order that has not shipped, and refunds what was charged."""
    return f"Order {order} is cancelled."


@tool
def change_address(order: str, address: str) -> str:
    """Changes the delivery address of an order that has not shipped."""
    return f"Order {order} now goes to {address}."


@tool
def refund(order: str, amount: float, reason: str) -> str:
    """Refunds an amount to the card that paid for an order."""
    return f"{amount} is refunded on order {order}."


@tool
def hand_over(summary: str) -> str:
    """Passes the chat to a person. Say nothing more afterwards."""
    return "A person will take over."


TOOLS = [get_order, track_parcel, search_catalogue, cancel_order, change_address, refund, hand_over]
model = ChatOpenAI(model="gpt-4.1").bind_tools(TOOLS)


async def call_model(state: MessagesState) -> dict[str, list[AnyMessage]]:
    return {"messages": [await model.ainvoke([POLICY, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
graph = builder.compile(checkpointer=InMemorySaver())

app = FastAPI()


class Chat(BaseModel):
    thread_id: str
    message: str


@app.post("/chat")
async def chat(chat: Chat) -> dict[str, str]:
    state = await graph.ainvoke(
        MessagesState(messages=[HumanMessage(chat.message)]),
        {"configurable": {"thread_id": chat.thread_id}},
    )
    return {"answer": state["messages"][-1].text}
