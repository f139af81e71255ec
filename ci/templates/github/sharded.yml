# Copy to .github/workflows/ in place of pull-request.yml. Splits a long suite over two runners, and
# decides their results as one. Require the job `gate`.
name: Benchgate
on:
  pull_request:
  merge_group:
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  shard:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/benchgate@v0.1.0
        with:
          name: shard-${{ matrix.shard }}
          args: --shard ${{ matrix.shard }}/2

  gate:
    needs: shard
    # GitHub counts a required job that was skipped as passed.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - uses: OWNER/benchgate@v0.1.0
        with:
          args: --merge shards/shard-1/result.json shards/shard-2/result.json
