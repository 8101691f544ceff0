from anthropic import Anthropic
from shop import CLAUDE, CONVERSATIONS, POLICY

client = Anthropic()
for questions in CONVERSATIONS:
    messages = []
    for text in questions:
        messages.append({"role": "user", "content": text})
        answer = client.messages.create(
            model=CLAUDE,
            max_tokens=500,
            messages=messages,
            system=POLICY,
            # create
        )
        messages.append({"role": "assistant", "content": answer.content[0].text})
