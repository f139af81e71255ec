# Copy to .github/workflows/. Measures each night with fresh dependencies, keeps the history on a
# branch, raises each finding as an issue, and publishes the site with GitHub Pages.
name: Benchgate nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: benchgate-nightly

jobs:
  # This builds dependencies that nobody has reviewed, so its token can only read.
  measure:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/benchgate@v0.1.0
        with:
          job: measure
          # Runners come with several processors. Ratios to the reference make one history of them.
          args: --machine github-ubuntu

  publish:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      issues: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/benchgate@v0.1.0
        with:
          job: publish
      # An open finding fails the step above, and belongs on the site.
      - id: site
        if: ${{ !cancelled() }}
        uses: actions/upload-pages-artifact@v4
        with:
          path: ${{ runner.temp }}/benchgate/site
      - id: pages
        if: ${{ !cancelled() && steps.site.outcome == 'success' }}
        uses: actions/deploy-pages@v4
