"""Posts a model's request with each of Python's clients. "CLIENT" in the URL is its name."""

import asyncio
import http.client
import json
import os
import ssl
import subprocess
import sys
from collections.abc import Callable
from urllib.parse import urlsplit

import aiohttp
import httpx
import requests
import uvloop

BODY = json.dumps({"model": "m", "messages": [{"role": "user", "content": "A side call."}]})
# A client that names its own authorities, as many do with certifi.
PINNED = ssl.create_default_context(cafile=os.environ["TEST_CA"])


async def with_aiohttp(url: str) -> str:
    async with aiohttp.ClientSession() as session, session.post(url, data=BODY) as reply:
        return await reply.text()


async def with_async_httpx(url: str) -> str:
    async with httpx.AsyncClient(trust_env=False, verify=PINNED) as client:
        return (await client.post(url, content=BODY)).text


async def with_streams(url: str) -> str:
    parts = urlsplit(url)
    port, context = (443, PINNED) if parts.scheme == "https" else (80, None)
    reader, writer = await asyncio.open_connection(parts.hostname, port, ssl=context)
    head = f"POST {parts.path} HTTP/1.1\r\nhost: {parts.hostname}\r\nconnection: close\r\n"
    writer.write(f"{head}content-length: {len(BODY)}\r\n\r\n{BODY}".encode())
    return (await reader.read()).decode()


def with_http_client(url: str) -> str:
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc)
    connection.request("POST", parts.path, BODY)
    return connection.getresponse().read().decode()


def in_child(url: str) -> str:
    script = f"from urllib.request import urlopen; print(urlopen({url!r}, b'{BODY}').read())"
    env = {"SSL_CERT_FILE": os.environ["TEST_CA"]}
    return subprocess.run(
        [sys.executable, "-c", script], check=False, env=env, capture_output=True
    ).stdout.decode()


CLIENTS: dict[str, Callable[[str], str]] = {
    "httpx": lambda url: httpx.post(url, content=BODY).text,
    "requests": lambda url: requests.post(url, data=BODY).text,
    "aiohttp": lambda url: asyncio.run(with_aiohttp(url)),
    "httpclient": with_http_client,
    "uvaiohttp": lambda url: uvloop.run(with_aiohttp(url)),
    "uvhttpx": lambda url: uvloop.run(with_async_httpx(url)),
    "uvstreams": lambda url: uvloop.run(with_streams(url)),
    "pychild": in_child,
}


def reply_to(name: str) -> str:
    try:
        return CLIENTS[name](sys.argv[1].replace("CLIENT", name))
    except (OSError, httpx.HTTPError) as error:
        return repr(error)


print(json.dumps({name: reply_to(name) for name in CLIENTS}))
