"""The tools that come with a host. Its user did not choose them, so the text does not list those never called."""

from collections.abc import Collection

_TO_BE_SURE = 2  # of a host's own names. An agent of anyone's may have one, and `read` or `bash` too
# For each host: names that only it has, and names that others have too.
_HOSTS = {
    "DeepSeek Harness": (
        "workflow subagent subagent_fork exit_plan_mode interrupt_agent job_kill job_list job_output todo_write "
        "working_directory",
        "bash create_goal edit get_goal glob grep list_agents read read_image send_message skill update_goal write",
    ),
    "Claude Code": (
        "AskUserQuestion DeferredToolPlaceholder EnterPlanMode ExitPlanMode ListAgents NotebookEdit ReportFindings "
        "ScheduleWakeup TodoWrite ToolSearch WebFetch Workflow",
        "Agent Bash Edit Glob Grep Read Skill Task WebSearch Write",
    ),
    "Codex": ("exec_command write_stdin list_agent_models update_plan", "apply_patch shell tool_search view_image"),
}


def built_in_among(tools: Collection[str | None]) -> set[str]:
    for own, common in _HOSTS.values():
        if len(set(own.split()).intersection(tools)) >= _TO_BE_SURE:
            return set(f"{own} {common}".split())
    return set()
