from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware  # noqa: F401
from langchain_openai import ChatOpenAI
from shop import CLAUDE, CONVERSATIONS, POLICY, URL, VARIANT, lookup

if VARIANT == "stream":
    model = ChatOpenAI(
        model="gpt-4.1",
        base_url=f"{URL}/v1",
        streaming=True,
        # ChatOpenAI
    )
else:
    model = ChatAnthropic(model=CLAUDE, max_tokens=500)
agent = create_agent(
    model,
    tools=[lookup],
    system_prompt=POLICY,
    # create_agent
)
for questions in CONVERSATIONS:
    messages = []
    for text in questions:
        messages.append(("user", text))
        if VARIANT == "bare":
            answer = model.invoke(
                [("system", POLICY), *messages],
                # invoke
            )
            messages.append(answer)
        else:
            messages = agent.invoke({"messages": messages})["messages"]
