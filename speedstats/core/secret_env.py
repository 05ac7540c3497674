"""The environment variables that hold secrets. Untrusted code must not inherit them."""

SECRETS = (
    "GITHUB_TOKEN",
    "PGPASSWORD",
    "SPEEDSTATS_API_TOKEN",
    "SPEEDSTATS_DASHBOARD_TOKEN",
    "SPEEDSTATS_DB",
    "SPEEDSTATS_SLACK_URL",
    "SPEEDSTATS_UPLOAD_TOKEN",
    "SPEEDSTATS_WEBHOOK_SECRET",
)
