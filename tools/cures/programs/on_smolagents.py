from shop import CLAUDE, CONVERSATIONS, POLICY, lookup
from smolagents import LiteLLMModel, ToolCallingAgent, tool

model = LiteLLMModel(
    f"anthropic/{CLAUDE}",
    # LiteLLMModel
)
for questions in CONVERSATIONS:
    agent = ToolCallingAgent([tool(lookup)], model, instructions=POLICY, verbosity_level=-1)
    for text in questions:
        agent.run(text, reset=False)
