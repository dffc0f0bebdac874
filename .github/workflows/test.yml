name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    # A bare system, so that each run also proves the scripts' set-up. `--init` reaps what Wine leaves.
    container:
      image: debian:12
      options: --init
    timeout-minutes: 60
    steps:
      # Without git the checkout would be a plain archive, and scripts/lint asks git for the files.
      - name: Install git
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run
      - run: scripts/test-forge-wine
