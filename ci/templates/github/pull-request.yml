# Copy to .github/workflows/. Blocks a pull request that is slower than its base.
name: Benchgate
on:
  pull_request:
  merge_group:
  # This also fills the cache that new pull requests start from.
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/benchgate@v0.1.0
