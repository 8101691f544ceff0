from agno.agent import Agent
from agno.db.in_memory import InMemoryDb
from agno.models.anthropic import Claude
from agno.models.openai import OpenAIChat
from shop import CLAUDE, CONVERSATIONS, POLICY, VARIANT, lookup

claude = Claude(
    id=CLAUDE,
    # Claude
)
for questions in CONVERSATIONS:
    agent = Agent(
        model=claude if VARIANT == "claude" else OpenAIChat(id="gpt-4.1"),
        instructions=POLICY,
        tools=[lookup],
        db=InMemoryDb(),
        telemetry=False,
        add_history_to_context=True,
        num_history_runs=None if VARIANT == "window" else 100,
        add_datetime_to_context=VARIANT == "clock",
        add_session_state_to_context=VARIANT == "state",
    )
    for text in questions:
        agent.run(text, session_state={"topic": text[:40]})
