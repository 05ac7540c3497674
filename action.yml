name: speedstats
description: Says on a pull request whether it made a model or a framework slower, and how sure that is.
inputs:
  arguments:
    description: For `speedstats compare`. By default it compares the head with its merge base.
    default: ""
  check:
    description: Whether to enforce the default gate.
    default: "true"
  title:
    description: This comparison's heading, where the job has several.
    default: result
  post:
    description: Whether to post all that the job has measured so far, and fail if a gate does.
    default: "true"
  post-arguments:
    description: For `speedstats comment`, such as `--only-on-problem`.
    default: ""
  name:
    description: Gives this job its own comment, artifact and status, `speedstats/NAME`.
    default: ""
  matrix:
    description: The values that name the job when `name` is empty. Give "" for the plain status.
    default: ${{ strategy.job-total != 1 && toJSON(matrix) || '' }}
  results:
    description: A folder of result files or downloaded artifacts to post. Nothing is measured then.
    default: ""
  accept:
    description: Whether to apply the accepting label to what was posted. Nothing is measured then.
    default: "false"
  cache:
    description: Whether to keep environments in the Actions cache. A self-hosted runner has its disk.
    default: ${{ runner.environment != 'self-hosted' }}
  python:
    description: Python 3.10 or later, to install speedstats with.
    default: python3
  token:
    description: It must read contents, and write pull requests and statuses.
    default: ${{ github.token }}
outputs:
  results:
    description: The folder of result files.
    value: ${{ steps.compare.outputs.results }}
  outcome:
    description: "`pass`, `fail` or `error`, once it has been posted."
    value: ${{ steps.post.outputs.outcome }}
runs:
  using: composite
  steps:
    - name: Name the job
      id: job
      shell: bash
      env:
        ACCEPT: ${{ inputs.accept }}
        ARGUMENTS: ${{ inputs.post-arguments }}
        CACHE: ${{ inputs.cache }}
        MATRIX: ${{ inputs.matrix }}
        NAME: ${{ inputs.name }}
        POST: ${{ inputs.post }}
        PYTHON: ${{ inputs.python }}
        RESULTS: ${{ inputs.results }}
      run: '"$(command -v "$PYTHON" || echo python3)" -I "$GITHUB_ACTION_PATH/scripts/action_job.py"'
    - name: Say that a result will follow
      if: >-
        steps.job.outputs.context && steps.job.outputs.measures == 'true' &&
        inputs.post == 'true' && github.event_name != 'workflow_run'
      shell: bash
      env:
        CONTEXT: ${{ steps.job.outputs.context }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PYTHON: ${{ inputs.python }}
      run: '"$(command -v "$PYTHON" || echo python3)" -I "$GITHUB_ACTION_PATH/scripts/action_notice.py" pending'
    - name: Restore speedstats' environment
      id: own
      if: steps.job.outputs.own-key
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/speedstats
        key: ${{ steps.job.outputs.own-key }}
    # speedstats runs from this folder, because building it would need packages outside the lock.
    - name: Install speedstats
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        own=$RUNNER_TEMP/speedstats
        lock=$GITHUB_ACTION_PATH/scripts/action-lock.txt
        if ! [ -x "$own/bin/python" ] || ! cmp -s "$lock" "$own/installed"; then
          "$PYTHON" -I -m venv --clear "$own"
          "$own/bin/python" -I -m pip install --quiet --require-hashes --only-binary :all: -r "$lock"
          cp "$lock" "$own/installed"
        fi
        for site in "$own"/lib/*/site-packages; do
          echo "$GITHUB_ACTION_PATH" > "$site/speedstats.pth"
        done
    # This is saved before any of the pull request's code runs.
    - name: Save speedstats' environment
      if: steps.job.outputs.own-key && steps.own.outputs.cache-hit != 'true'
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/speedstats
        key: ${{ steps.job.outputs.own-key }}
    - name: Restore the targets
      id: targets
      if: steps.job.outputs.restores-targets
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ${{ runner.temp }}/speedstats-targets/envs
          ${{ runner.temp }}/speedstats-targets/pythons
        key: ${{ steps.job.outputs.targets-prefix }}
        restore-keys: ${{ steps.job.outputs.targets-prefix }}
    - name: Compare
      id: compare
      if: steps.job.outputs.measures == 'true'
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        ARTIFACT: ${{ steps.job.outputs.artifact }}
        CHECK: ${{ inputs.check }}
        TITLE: ${{ inputs.title }}
      run: '"$RUNNER_TEMP/speedstats/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action.py" compare'
    - name: Upload the results
      if: steps.job.outputs.measures == 'true' && inputs.post == 'true'
      continue-on-error: true
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: ${{ steps.job.outputs.artifact }}
        path: ${{ runner.temp }}/speedstats-artifact
        overwrite: true
    - name: Post
      id: post
      if: inputs.post == 'true' && inputs.accept == 'false'
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.post-arguments }}
        GITHUB_TOKEN: ${{ inputs.token }}
        NAME: ${{ steps.job.outputs.name }}
        RESULTS: ${{ inputs.results }}
      run: '"$RUNNER_TEMP/speedstats/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action.py" post'
    - name: Apply the accepting label
      if: inputs.accept == 'true'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/speedstats/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action.py" accept'
    - name: Say that there is no result
      if: >-
        always() && (github.event_name == 'workflow_run' ||
        (failure() || cancelled()) && !steps.post.outputs.outcome)
      shell: bash
      env:
        CONTEXT: ${{ steps.job.outputs.context }}
        GITHUB_TOKEN: ${{ inputs.token }}
        OUTCOME: ${{ steps.post.outputs.outcome }}
        PYTHON: ${{ inputs.python }}
      run: |
        [ -n "$OUTCOME" ] || touch "$RUNNER_TEMP/speedstats-failed"
        [ -n "$CONTEXT" ] || exit 0
        "$(command -v "$PYTHON" || echo python3)" -I "$GITHUB_ACTION_PATH/scripts/action_notice.py" error
    - name: Choose the targets to keep
      id: prune
      if: >-
        !cancelled() && steps.job.outputs.targets-prefix && inputs.post == 'true' &&
        steps.compare.outcome == 'success'
      continue-on-error: true
      shell: bash
      env:
        PREFIX: ${{ steps.job.outputs.targets-prefix }}
      run: '"$RUNNER_TEMP/speedstats/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action.py" prune'
    - name: Save the targets
      if: >-
        !cancelled() && steps.prune.outputs.key &&
        steps.prune.outputs.key != steps.targets.outputs.cache-matched-key
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ${{ runner.temp }}/speedstats-targets/envs
          ${{ runner.temp }}/speedstats-targets/pythons
        key: ${{ steps.prune.outputs.key }}
