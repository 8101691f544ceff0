import asyncio

from google.adk.agents import Agent
from google.adk.agents.context_cache_config import ContextCacheConfig  # noqa: F401
from google.adk.apps import App
from google.adk.models.anthropic_llm import AnthropicLlm
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.genai import types
from shop import CLAUDE, CONVERSATIONS, POLICY, VARIANT, lookup

models = {"litellm": f"anthropic/{CLAUDE}", "state": "openai/gpt-4.1"}
agent = Agent(
    name="clerk",
    model=LiteLlm(models[VARIANT]) if VARIANT in models else AnthropicLlm(model=CLAUDE),
    tools=[lookup],
    instruction="The customer last asked: {topic}\n" + POLICY if VARIANT == "state" else POLICY,
)
app = App(
    name="shop",
    root_agent=agent,
    # App
)


async def main():
    runner = InMemoryRunner(app=app)
    for questions in CONVERSATIONS:
        session = await runner.session_service.create_session(app_name="shop", user_id="customer")
        for text in questions:
            message = types.Content(role="user", parts=[types.Part(text=text)])
            async for _ in runner.run_async(
                user_id="customer", session_id=session.id, new_message=message, state_delta={"topic": text[:40]}
            ):
                pass


asyncio.run(main())
