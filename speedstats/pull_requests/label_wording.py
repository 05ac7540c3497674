"""The words about accepting a fork's numbers, and about a result that was posted earlier."""

HOW_TO_ACCEPT_FORK = (
    "They do not pass a required status. After reading the change, someone with write access "
    "can pass it by adding the label {label}."
)
FORK_ACCEPTED_BY = "{login} has accepted the numbers that the fork reported, until the next push."
FORK_NOT_ACCEPTED = "Someone with write access must accept the numbers that the fork reported."
AS_FIRST_POSTED = "The result, as it was first posted"
