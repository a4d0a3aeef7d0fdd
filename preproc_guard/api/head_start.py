"""Starting the processes of function sides on another core, while the checker is still being imported."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from preproc_guard.api.arguments import Arguments
from preproc_guard.errors import PreprocGuardError
from preproc_guard.sides.references import is_reference, parse_reference
from preproc_guard.sides.running import FunctionHosts, as_side_errors, find_python


@contextmanager
def started_hosts(given: Arguments) -> Iterator[FunctionHosts | None]:
    """For `open_sides`, which reports any bad argument. None of the user's code runs yet."""
    sides = {"train": (given.train, given.train_python), "deploy": (given.deploy, given.deploy_python)}
    named = {role: each for role, each in sides.items() if isinstance(each[0], str) and is_reference(each[0])}
    if given.images or not named:  # A process is told at its start which photos to leave alone.
        yield None
        return
    with closing(FunctionHosts()) as hosts:
        with suppress(PreprocGuardError), as_side_errors():
            spec = given.load_spec()
            for role, (side, python) in named.items():
                found = None if python is None else find_python(python, f"--{role}-python")
                hosts.host_for(parse_reference(str(side))[0], found, spec.rknn.platform if spec else None)
        yield hosts
