"""`--server`: the program hands its arguments to a server, which runs the same command for the token's owner."""

ON_THE_SERVERS_MACHINE = ("serve", "worker", "scheduler", "demo", "backup", "restore")
WITH_NO_DATABASE = ("grade", "help", "version")


def only_on_its_machine(command: str) -> str:
    remedy = "Give it there, without --server or CALIBRANT_SERVER."
    return f"`calibrant {command}` works only on the server's own machine. {remedy}"
