name: Benchgate
description: Blocks a change that makes the code slower. docs/benchgate/ci.md has the manual.

inputs:
  job:
    description: gate, comment, measure or publish
    default: gate
  args:
    description: More flags for the gate, or for the nightly run
    default: ""
  working-directory:
    description: The project's folder
    default: .
  name:
    description: Tells the artifact, cache and comment of this gate from those of another
    default: benchgate
  token:
    description: Fetches commits, and in comment and publish also writes. Code under test never gets it
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: plan
      name: Plan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ci/jobs/github" plan
      env:
        JOB: ${{ inputs.job }}
        NAME: ${{ inputs.name }}
        # Read before any other action runs, while they are still this one's.
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}

    # Code under test can write caches, so a job that holds a token restores none.
    - id: tool
      if: steps.plan.outputs.runs-code == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/benchgate/tool
        key: ${{ steps.plan.outputs.tool-key }}
    - name: Install Benchgate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ci/jobs/github" install
      env:
        JOB: ${{ inputs.job }}
        ACTION_REPOSITORY: ${{ steps.plan.outputs.repository }}
        ACTION_REF: ${{ steps.plan.outputs.ref }}
    - if: steps.plan.outputs.runs-code == 'true' && steps.tool.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/benchgate/tool
        key: ${{ steps.plan.outputs.tool-key }}

    - id: fetch
      name: Fetch the history, and find the base
      if: inputs.job != 'comment'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/ci/jobs/github" fetch
      env:
        JOB: ${{ inputs.job }}
        GITHUB_TOKEN: ${{ inputs.token }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        MERGE_GROUP_BASE: ${{ github.event.merge_group.base_sha }}
        BEFORE: ${{ github.event.before }}

    # A cache cannot be changed, so each run saves a new one, and restores the newest.
    - if: steps.plan.outputs.runs-code == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/benchgate/builds
        key: ${{ steps.plan.outputs.builds-key }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.plan.outputs.builds-key }}-
    - name: Measure
      if: steps.plan.outputs.runs-code == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/ci/jobs/github" "$JOB"
      env:
        JOB: ${{ inputs.job }}
        BASE_FLAG: ${{ steps.fetch.outputs.base }}
        BENCHGATE_ARGS: ${{ inputs.args }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
    - if: ${{ !cancelled() && steps.plan.outputs.runs-code == 'true' && steps.fetch.outcome == 'success' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/benchgate/builds
        key: ${{ steps.plan.outputs.builds-key }}-${{ github.run_id }}-${{ github.run_attempt }}
    - if: ${{ !cancelled() && steps.plan.outputs.runs-code == 'true' && steps.fetch.outcome == 'success' }}
      uses: actions/upload-artifact@v6
      # A verdict stands without its report, but a night's runs would be lost.
      continue-on-error: ${{ inputs.job == 'gate' }}
      with:
        name: ${{ inputs.name }}
        path: ${{ runner.temp }}/benchgate/out
        overwrite: true

    - if: steps.plan.outputs.runs-code == 'false'
      uses: actions/download-artifact@v7
      # A job that failed early left none, which the next step says.
      continue-on-error: true
      with:
        name: ${{ inputs.name }}
        path: ${{ runner.temp }}/benchgate/out
        run-id: ${{ inputs.job == 'comment' && github.event.workflow_run.id || github.run_id }}
        github-token: ${{ inputs.job == 'comment' && inputs.token || '' }}
    - name: Comment
      if: inputs.job == 'comment'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ci/jobs/github" comment
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.name }}
        HEAD_BRANCH: ${{ github.event.workflow_run.head_repository.owner.login }}:${{ github.event.workflow_run.head_branch }}
        HEAD_COMMIT: ${{ github.event.workflow_run.head_sha }}
        RUN_URL: ${{ github.event.workflow_run.html_url }}
    - name: Push the history, write the site and raise issues
      if: inputs.job == 'publish'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/ci/jobs/github" publish
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
