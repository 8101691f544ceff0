import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.openai import OpenAI
from shop import CLAUDE, CONVERSATIONS, POLICY, VARIANT, lookup

gpt = OpenAI(
    model="gpt-4.1",
    # OpenAI
)
claude = Anthropic(
    model=CLAUDE,
    # Anthropic
)
agent = FunctionAgent(llm=gpt if VARIANT == "stream" else claude, tools=[lookup], system_prompt=POLICY)


async def main():
    for questions in CONVERSATIONS:
        memory = ChatMemoryBuffer.from_defaults(token_limit=100_000)
        for text in questions:
            await agent.run(text, memory=memory)


asyncio.run(main())
