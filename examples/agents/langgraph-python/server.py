"""A bookshop's support agent as a LangGraph graph, behind FastAPI."""

from bookshop import MAX_CALLS, MODEL, POLICY, TOOLS
from fastapi import FastAPI
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

system = SystemMessage(POLICY)
tools = [tool(function) for function in TOOLS]
model = ChatOpenAI(model=MODEL).bind_tools(tools)


async def call_model(state: MessagesState) -> dict[str, list[AnyMessage]]:
    return {"messages": [await model.ainvoke([system, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode(tools, handle_tool_errors=True))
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
        {"configurable": {"thread_id": chat.thread_id}, "recursion_limit": 2 * MAX_CALLS},
        # Checkpoints in memory survive no crash, so one for each turn is enough.
        durability="exit",
    )
    return {"answer": state["messages"][-1].text}
