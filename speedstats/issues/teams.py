"""Warns that a team among the owners gets no notification from the token of an Actions job."""

from collections.abc import Callable

from speedstats.core.text import listed
from speedstats.github.client import with_retries
from speedstats.github.repo import Repo
from speedstats.plan.config import Config

_ACTIONS_LOGIN = "github-actions[bot]"
"""GitHub notifies a team only if the author may read it, and this one never may."""


async def warn_of_unreached_teams(
    repo: Repo | None, config: Config, say: Callable[[str], None]
) -> None:
    """Warn on every run, so that the setting is fixed before the first regression arrives."""
    teams = sorted({name for owner in config.signal.owners for name in owner.notify if "/" in name})
    if teams and repo and await with_retries(repo.own_login, say) == _ACTIONS_LOGIN:
        # Actions shows a line with this prefix on the run's summary page.
        say(
            f"::warning::GitHub will not notify {listed(teams, 10)}, because github.token cannot "
            "mention a team. Name its members in signal.owners, or set GITHUB_TOKEN to a token "
            "that may read the organization's members."
        )
