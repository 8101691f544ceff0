import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context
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
        context = Context(agent)
        for text in questions:
            await agent.run(text, ctx=context)


asyncio.run(main())
