import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine  # noqa: F401 (the cure uses it)
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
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


class Pages(BaseRetriever):
    def _retrieve(self, query):
        return [NodeWithScore(node=TextNode(text=f"A page on this: {query.query_str}"), score=1)]


def chat():
    for questions in CONVERSATIONS:
        engine = ContextChatEngine.from_defaults(Pages(), llm=gpt, system_prompt=POLICY)
        for text in questions:
            engine.chat(text)


if VARIANT == "context":
    chat()
else:
    asyncio.run(main())
