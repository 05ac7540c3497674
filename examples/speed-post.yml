# This workflow posts what a fork's job measured. It checks out no code, and reads the result files
# only as data. Replace OWNER and the zeros as speed.yml describes.
name: speed-post
on: # zizmor: ignore[dangerous-triggers] No code from the fork is run.
  workflow_run:
    workflows: [speed]
    types: [completed]
permissions: {}
jobs:
  post:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion == 'success' &&
      github.event.workflow_run.head_repository.id != github.event.repository.id
    runs-on: ubuntu-latest
    permissions: { actions: read, contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: speed
          path: ${{ runner.temp }}/from-fork
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/speedstats@0000000000000000000000000000000000000000
        with:
          results: ${{ runner.temp }}/from-fork
