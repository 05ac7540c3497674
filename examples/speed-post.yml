# Add this file beside speed.yml if pull requests come from forks, whose jobs cannot post. It checks
# out no code, and reads the result files only as data. Name speedstats as speed.yml does.
name: speed-post
on: # zizmor: ignore[dangerous-triggers] No code from the fork is run.
  workflow_run:
    workflows: [speed]
    types: [completed]
  pull_request_target:
    types: [labeled, unlabeled]
permissions: {}
jobs:
  post:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'skipped' &&
      github.event.workflow_run.conclusion != 'cancelled' &&
      github.event.workflow_run.head_repository.id != github.event.repository.id
    runs-on: ubuntu-latest
    permissions: { actions: read, contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          pattern: speedstats*
          merge-multiple: true
          path: ${{ runner.temp }}/from-fork
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - if: ${{ !cancelled() }}
        uses: OWNER/speedstats@0000000000000000000000000000000000000000
        with:
          results: ${{ runner.temp }}/from-fork
  # The label here must be the accept_label of speedstats.toml.
  accept:
    if: >-
      github.event.label.name == 'speed-accepted' &&
      github.event.pull_request.head.repo.id != github.event.pull_request.base.repo.id
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: OWNER/speedstats@0000000000000000000000000000000000000000
        with: { accept: true }
