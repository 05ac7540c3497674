"""The words of a pull request's comment and commit status.

A result's summary and tables are the same in every report, so they are in `reports/`. An error
that the comment quotes is worded where it is raised. The action's notices, which must work without
speedstats, are in `scripts/action_notice.py`.
"""

# One of these follows the finding, and tells the author what it means for the merge.
ACTION_NEEDED = "This fails the check."
NOT_BLOCKING = "This is worth a look, but does not block the merge."
NO_ACTION_NEEDED = "No action is needed."
NO_VERDICT = "There is no verdict."
MEASURING = "Measuring."
AWAITING_APPROVAL = "Waiting for approval."

# These headlines stand in place of a result's summary.
RESULT_FOLLOWS = "A result will follow."
NEEDS_APPROVAL = "Someone with write access must approve running this commit's code."
CANCELLED = "The run was cancelled."
SUPERSEDED = "Not measured: it was superseded."
COULD_NOT_RUN = "The comparison could not be run."
ACCEPTED = "Accepted: {finding}"
UNKNOWN_IF_ENFORCED = "A gate failed, and the settings that may enforce it cannot be read."

# Remarks follow the headline.
HOW_TO_APPROVE = "After reading the change, they can do so with this comment:"
HOW_TO_RESTART = "To start it again, comment /speedstats run."
HOW_TO_ACCEPT = "If the slowdown is intended, someone with write access can add the label {label}."
ACCEPTED_BY = "{login} has accepted the slowdown, until the next push."
ALL_ENFORCED = "The label {label} enforces every gate."
LABEL_REMOVED = "The label {label} was removed: {reason}."
LABEL_NOT_REMOVED = "The bot was not allowed to remove the label {label}."
CONFIG_NOT_APPLIED = "The base branch's settings were not applied: {error}"
NEWER_HEAD = "The pull request has since moved on to {commit}."
NEEDS_FULL_HASH = "That command did not run: it needs the full hash of the commit."
NO_SUCH_COMMIT = "That command did not run: there is no commit {commit}."
NO_SUCH_SUITE = "That command did not run. {error}"
ADVISORY = (
    "This pull request's own code wrote these numbers, so they are advisory. "
    "The gates come from the base branch."
)
HOW_TO_ACCEPT_FORK = (
    "They do not pass a required status. After reading the change, someone with write access "
    "can pass it by adding the label {label}."
)
FORK_ACCEPTED_BY = "{login} has accepted the numbers that the fork reported, until the next push."
FORK_NOT_ACCEPTED = "Someone with write access must accept the numbers that the fork reported."

# These are the reasons in LABEL_REMOVED.
ADDED_TOO_EARLY = "it was added before this commit was reported. Add it again to accept this one"
ADDED_BY_NON_WRITER = "only someone with write access can accept a slowdown"
GATE_FAILED = "an enforced gate failed. Add it again once that is resolved"
COMPARISON_BROKEN = "this commit broke a comparison. Add it again once that is resolved"

# These explain why the service has no result.
SERVICE_FAILED = "The service failed. Its operator will find the cause in its log."
NO_CONFIG = (
    "The branch {branch} has no speedstats.toml to say what to measure. "
    "Write one with speedstats init, and merge it there."
)

# These label the other parts of the comment.
BYLINE = "speedstats, for commit {commit}"
DASHBOARD_LINK = "[{title} on the dashboard]({url})"
THIS_RUN = "this run"
HEAD = "this PR"
NO_ROOM = "There is no room for the details."
AS_FIRST_POSTED = "The result, as it was first posted"
EARLIER_PUSHES = "Earlier pushes"
