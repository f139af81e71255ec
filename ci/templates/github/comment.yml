# Copy to .github/workflows/. Keeps one comment with the gate's summary on each pull request, also
# on one from a fork. It holds a token that can write, so check out and build nothing here.
name: Benchgate comment
on:
  workflow_run:
    workflows: [Benchgate]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-latest
    # Two at once could each write a first comment.
    concurrency: benchgate-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
    steps:
      - uses: OWNER/benchgate@v0.1.0
        with:
          job: comment
