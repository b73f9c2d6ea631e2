class ServeError(Exception):
    """An error meant for the client, which gets it as it is. Any other exception is a 500."""

    def __init__(
        self, status: int, message: str, code: str | None = None, details: object = None
    ) -> None:
        if not isinstance(status, int) or not 400 <= status <= 599:
            raise ValueError(f"A ServeError's status must be from 400 to 599, not {status!r}.")
        # All four, so that it can be rebuilt when a pool of processes passes it on.
        super().__init__(status, message, code, details)
        self.status = status
        self.message = message
        self.code = code
        self.details = details

    def __str__(self) -> str:
        return str(self.message)
