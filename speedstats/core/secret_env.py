"""The environment variables that hold speedstats' own credentials. No workload inherits them."""

SECRETS = (
    "GITHUB_APP_KEY_FILE",
    "GITHUB_TOKEN",
    "PGPASSWORD",
    "SPEEDSTATS_API_TOKEN",
    "SPEEDSTATS_DASHBOARD_TOKEN",
    "SPEEDSTATS_DB",
    "SPEEDSTATS_SLACK_URL",
    "SPEEDSTATS_UPLOAD_TOKEN",
    "SPEEDSTATS_WEBHOOK_SECRET",
)
