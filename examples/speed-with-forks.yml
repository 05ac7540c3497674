# Use this file and speed-post.yml in place of speed.yml if pull requests come from forks.
# A fork's job can measure, but it cannot post. Replace OWNER and the zeros as speed.yml describes.
name: speed
on: pull_request
permissions: {}
concurrency:
  group: speed-${{ github.event.number }}
  cancel-in-progress: true
jobs:
  speed:
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with: { fetch-depth: 0, persist-credentials: false }
      - id: speed
        uses: OWNER/speedstats@0000000000000000000000000000000000000000
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: speed
          path: ${{ steps.speed.outputs.results }}
