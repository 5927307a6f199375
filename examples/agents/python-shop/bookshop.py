"""What the two Python agents share, so that only their loops differ."""

from collections.abc import Awaitable, Callable
from pathlib import Path

MODEL = "gpt-4.1"
POLICY = (Path(__file__).parent.parent / "policy.md").read_text()
# The most model calls that one turn may make.
MAX_CALLS = 100


# A real shop would call its own systems in these. They are async, so no call needs a thread.
async def get_order(order: str) -> dict[str, object]:
    """Gives an order's status, items, charges and town."""
    return {"order": order, "status": "shipped", "total": 22.45, "town": "Ludlow"}


async def track_parcel(order: str) -> dict[str, object]:
    """Gives the carrier's latest event for a shipped order."""
    return {"event": "At the regional depot", "workingDaysAgo": 5}


async def search_catalogue(query: str) -> dict[str, object]:
    """Finds up to three books by title, author or subject, with price and stock."""
    return {"books": [{"title": query, "price": 12.99, "inStock": True}]}


async def cancel_order(order: str) -> str:
    """Cancels an order that has not shipped, and refunds what was charged."""
    return f"Order {order} is cancelled."


async def change_address(order: str, address: str) -> str:
    """Changes the delivery address of an order that has not shipped."""
    return f"Order {order} now goes to {address}."


async def refund(order: str, amount: float, reason: str) -> str:
    """Refunds an amount to the card that paid for an order."""
    return f"{amount} is refunded on order {order}."


async def hand_over(summary: str) -> str:
    """Passes the chat to a person. Say nothing more afterwards."""
    return "A person will take over."


TOOLS: list[Callable[..., Awaitable[object]]] = [
    get_order,
    track_parcel,
    search_catalogue,
    cancel_order,
    change_address,
    refund,
    hand_over,
]
