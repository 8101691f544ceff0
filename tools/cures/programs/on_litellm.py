import litellm
from shop import CLAUDE, CONVERSATIONS, GPT, POLICY, VARIANT

for questions in CONVERSATIONS:
    messages = [{"role": "system", "content": POLICY}]
    for text in questions:
        messages.append({"role": "user", "content": text})
        stream = litellm.completion(
            model=f"openai/{GPT}" if VARIANT == "stream" else f"anthropic/{CLAUDE}",
            messages=messages,
            stream=True,
            # completion
        )
        answer = "".join(chunk.choices[0].delta.content or "" for chunk in stream if chunk.choices)
        messages.append({"role": "assistant", "content": answer})
