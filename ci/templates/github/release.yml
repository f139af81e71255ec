# Copy to .github/workflows/. Fails if a new tag is slower than the last release.
name: Benchgate release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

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
        with:
          args: --release
