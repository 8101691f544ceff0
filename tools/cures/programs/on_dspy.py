import dspy
from shop import CLAUDE, CONVERSATIONS, POLICY, URL

lm = dspy.LM(
    f"anthropic/{CLAUDE}",
    api_base=f"{URL}/v1",
    cache=False,
    # LM
)
dspy.configure(lm=lm)
clerk = dspy.Predict(dspy.Signature("question, history: dspy.History -> answer", POLICY))
for questions in CONVERSATIONS:
    turns = []
    for text in questions:
        answer = clerk(question=text, history=dspy.History(messages=turns)).answer
        turns = [*turns, {"question": text, "answer": answer}]
