"""The floor: a bare async loop over the OpenAI SDK, as it comes, that makes the calls and keeps nothing."""

import asyncio
import sys
from itertools import product

from openai import AsyncOpenAI

from benchmarks.speed.work import MODELS, SYSTEM, tickets


async def main(url: str, cases: int, concurrency: int) -> None:
    calls = product(tickets(cases), MODELS)

    async def work() -> None:
        for ticket, model in calls:
            messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": ticket}]
            await client.chat.completions.create(model=model, messages=messages)

    async with AsyncOpenAI(base_url=url, api_key="-") as client:
        await asyncio.gather(*(work() for _ in range(concurrency)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
