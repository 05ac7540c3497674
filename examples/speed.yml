# `speedstats init --github` writes this file. Each use of speedstats must name the account that
# hosts it, and the hash of the speedstats commit that you want to use.
name: speed
on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, edited, labeled, unlabeled]
  merge_group:
permissions: {}
# A push or a new base cancels the previous measurement. Any other run has a group of its own.
concurrency:
  group: >-
    speed-${{ (contains(github.event.action, 'label') ||
    github.event.action == 'edited' && !github.event.changes.base) && github.run_id || github.ref }}
  cancel-in-progress: true
jobs:
  speed:
    if: >-
      !contains(github.event.action, 'label') && !github.event.pull_request.draft &&
      (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: 0
          persist-credentials: false
          lfs: false # Write true if the repository uses Git LFS.
          submodules: false # Write recursive if it has submodules.
      # This runs after a failed step too, so that the previous push's result does not stay.
      - if: ${{ !cancelled() }}
        uses: OWNER/speedstats@0000000000000000000000000000000000000000
  # The label here must be the accept_label of speedstats.toml. For forks, see speed-post.yml.
  accept:
    if: >-
      github.event.label.name == 'speed-accepted' &&
      github.event.pull_request.head.repo.id == github.event.pull_request.base.repo.id
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: OWNER/speedstats@0000000000000000000000000000000000000000
        with: { accept: true }
