import asyncio

from agents import Agent, ModelSettings, OpenAIChatCompletionsModel, Runner, function_tool
from agents.extensions.models.litellm_model import LitellmModel
from openai import AsyncOpenAI
from shop import CLAUDE, CONVERSATIONS, GPT, POLICY, VARIANT, lookup

models = {
    "claude": LitellmModel(f"anthropic/{CLAUDE}"),
    "gpt": GPT,
    "stream": OpenAIChatCompletionsModel(GPT, AsyncOpenAI()),
}
settings = ModelSettings(
    max_tokens=500,
    # ModelSettings
)
agent = Agent(
    "clerk", instructions=POLICY, tools=[function_tool(lookup)], model=models[VARIANT], model_settings=settings
)


async def main():
    for questions in CONVERSATIONS:
        items = []
        for text in questions:
            result = Runner.run_streamed(agent, [*items, {"role": "user", "content": text}])
            async for _ in result.stream_events():
                pass
            items = result.to_input_list()


asyncio.run(main())
