class AgentError(Exception):
    """The agent cannot go on. The message is one plain line for the operator."""


class CannotStart(Exception):
    """A run cannot begin. The message becomes its reason."""
