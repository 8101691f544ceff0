from openai import OpenAI
from shop import CONVERSATIONS, GPT, POLICY, VARIANT

client = OpenAI()


def streamed(messages):
    stream = client.chat.completions.create(
        model=GPT,
        messages=messages,
        stream=True,
        # chat.completions.create
    )
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream if chunk.choices)


def whole(messages):
    return client.responses.create(
        model=GPT,
        input=messages,
        # responses.create
    ).output_text


for questions in CONVERSATIONS:
    messages = [{"role": "developer", "content": POLICY}]
    for text in questions:
        messages.append({"role": "user", "content": text})
        messages.append({"role": "assistant", "content": (streamed if VARIANT == "stream" else whole)(messages)})
