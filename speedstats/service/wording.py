"""The words of the comments and statuses that only the service posts."""

from speedstats.pull_requests.message import Message

FROM_PULL_REQUEST = "From the pull request: {headline}"


def draft(commit: str) -> Message:
    return Message(
        state="pending",
        tone=None,
        advice="Not measured yet.",
        headline="A draft is measured when it is marked ready.",
        remarks=("Someone with write access can measure it now with this comment:",),
        command=f"/speedstats run {commit}",
    )
