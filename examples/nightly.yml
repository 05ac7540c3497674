# Copy this file to .github/workflows/. Replace OWNER by the account that hosts speedstats,
# and the zeros by the hash of the speedstats commit that you want to use.
# A hosted runner keeps no files between runs, so SPEEDSTATS_DB must be the URL of a PostgreSQL database.
name: nightly speed
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions: {}
concurrency: nightly-speed
jobs:
  nightly:
    runs-on: ubuntu-latest
    environment: nightly-speed # This environment holds the secrets.
    permissions: { contents: read, issues: write }
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with: { fetch-depth: 0, persist-credentials: false }
      - run: pipx install "speedstats[postgres] @ git+https://github.com/OWNER/speedstats@0000000000000000000000000000000000000000"
      - run: speedstats nightly --repo "$GITHUB_REPOSITORY"
        env:
          # github.token cannot notify a team in signal.owners. See docs/signals.md for one that can.
          GITHUB_TOKEN: ${{ secrets.SPEEDSTATS_ISSUES_TOKEN || github.token }}
          SPEEDSTATS_DB: ${{ secrets.SPEEDSTATS_DB }}
          SPEEDSTATS_SLACK_URL: ${{ secrets.SPEEDSTATS_SLACK_URL }}
