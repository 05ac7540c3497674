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
    description: For `speedstats comment`, such as `--name gpu --only-on-problem`.
    default: ""
  results:
    description: A folder of result files to post. Nothing is measured then.
    default: ""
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
    - name: Install speedstats
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        [ -x "$RUNNER_TEMP/speedstats/bin/speedstats" ] && exit
        "$PYTHON" -I -m venv "$RUNNER_TEMP/speedstats"
        "$RUNNER_TEMP/speedstats/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Compare
      id: compare
      if: inputs.results == ''
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        CHECK: ${{ inputs.check }}
        TITLE: ${{ inputs.title }}
      run: '"$RUNNER_TEMP/speedstats/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action.py" compare'
    - name: Post
      id: post
      if: inputs.post == 'true'
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.post-arguments }}
        RESULTS: ${{ inputs.results }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/speedstats/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action.py" post'
