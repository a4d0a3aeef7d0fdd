"""How a worker fails."""


class WorkerError(Exception):
    """The side cannot run at all, or any longer. The message is for the user."""


class NoAnswerError(Exception):
    """The side gave nothing for one image. Others may still work."""


class RaisedError(NoAnswerError):
    """The reason is an exception in the user's code."""


class AbsentError(WorkerError):
    """The user's code did not load, for want of a file or a package."""
