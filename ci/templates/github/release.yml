# Copy to .github/workflows/. Fails if a new tag is slower than the last release.
name: Benchgate release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

env:
  # A repository variable with the address of Benchgate's source.
  BENCHGATE_GIT: ${{ vars.BENCHGATE_GIT }}

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: ~/.cache/benchgate
          key: benchgate-${{ hashFiles('**/Cargo.lock') }}
          restore-keys: benchgate-
      - run: cargo install --locked --git "$BENCHGATE_GIT" benchgate
      - run: benchgate gate --release --out "$RUNNER_TEMP/gate"
      - if: ${{ !cancelled() }}
        run: if [ -f "$RUNNER_TEMP/gate/summary.md" ]; then cat "$RUNNER_TEMP/gate/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: benchgate
          path: ${{ runner.temp }}/gate
