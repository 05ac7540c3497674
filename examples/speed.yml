# Copy this file to .github/workflows/. Replace OWNER by the account that hosts speedstats,
# and the zeros by the hash of the speedstats commit that you want to use.
name: speed
on: pull_request
permissions: {}
jobs:
  speed:
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: OWNER/speedstats@0000000000000000000000000000000000000000
