"""`provenance run`: observes a program that knows nothing of us, in all of its processes.

    each process of the program                     the command
    boot/ -> inside/ -> hosts/hook/    --socket-->  listener.py -> receiver.py -> answer.py: one Observer

`child.py` starts the program, with the variables of `environment.py`, and waits. So the program needs no signal handler
of ours, and may end in any way. `processes.py` looks out for those of its processes that the hook did not reach, and
`missed.py` names all that was not seen. `background.py` has the threads.
SEES TEXT: `inside/`, `listener.py`, `receiver.py` and `answer.py`.
"""
