from pydantic_ai import Agent
from shop import CLAUDE, CONVERSATIONS, POLICY, lookup

agent = Agent(
    f"anthropic:{CLAUDE}",
    instructions=POLICY,
    tools=[lookup],
    # Agent
)
for questions in CONVERSATIONS:
    messages = []
    for text in questions:
        messages = agent.run_sync(text, message_history=messages).all_messages()
