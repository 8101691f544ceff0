from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from shop import CLAUDE, CONVERSATIONS, POLICY, VARIANT, lookup

llm = LLM(
    model=f"anthropic/{CLAUDE}",
    # LLM
)
for questions in CONVERSATIONS:
    clerk = Agent(
        role="Clerk",
        goal="Answer customers",
        backstory=POLICY,
        tools=[tool(lookup)],
        llm=llm,
        inject_date=VARIANT == "clock",
        date_format="%Y-%m-%d %H:%M:%S.%f",
    )
    tasks = [Task(description=text, expected_output="An answer", agent=clerk) for text in questions]
    Crew(agents=[clerk], tasks=tasks, tracing=False).kickoff()
