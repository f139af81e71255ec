# Copy to .github/workflows/. Measures each night with fresh dependencies, keeps the history on a
# branch, raises each finding as an issue, and uploads the site.
name: Benchgate nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

env:
  # A repository variable with the address of Benchgate's source.
  BENCHGATE_GIT: ${{ vars.BENCHGATE_GIT }}

permissions:
  contents: write
  issues: write

concurrency: benchgate-nightly

jobs:
  measure:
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
      - run: benchgate history pull
      # Runners come with several processors. Ratios to the reference make one history of them.
      - run: benchgate run --update --again --machine github-ubuntu
      - if: ${{ !cancelled() }}
        run: benchgate history push
      - if: ${{ !cancelled() }}
        run: benchgate report --out "$RUNNER_TEMP/site"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: benchgate-site
          path: ${{ runner.temp }}/site
      - if: ${{ !cancelled() }}
        run: benchgate detect --github "$GITHUB_REPOSITORY"
        env:
          GITHUB_TOKEN: ${{ github.token }}
