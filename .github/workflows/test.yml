name: Test

on:
  push:
    branches: [main]
  pull_request:
  # Without the cache, which proves the scripts' set-up and brings the tools up to date.
  schedule:
    - cron: "41 4 * * 1"

permissions:
  contents: read

concurrency:
  group: test-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: forge, run: scripts/test forge }
          - { name: runtime, run: scripts/test runtime }
          - { name: kernels, run: scripts/test kernels }
          - { name: trials, run: scripts/test-forge-wine && scripts/test-forge-install }
          - { name: lint, run: scripts/lint }
    runs-on: ubuntu-24.04
    # A bare system: the scripts install everything else. `--init` reaps what Wine leaves.
    container:
      image: debian:12
      options: --init
    timeout-minutes: 60
    env:
      CARGO_INCREMENTAL: 0
      D4R_FORGE_THOROUGH: 1
    steps:
      # Without git the checkout would be a plain archive, and scripts/lint asks git for the files.
      - name: Install git, and zstd for the cache
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # cargo and the forge each check what they find here, so an old entry costs only time.
      - name: Restore the cache
        if: github.event_name != 'schedule'
        uses: actions/cache/restore@v4
        with:
          path: &cached |
            ~/.cargo/registry
            ~/.cache/d4r
            ~/.cache/d4r-forge
            build/cargo
            target
          key: ${{ matrix.name }}-${{ hashFiles('scripts/lib/**') }}-${{ github.run_id }}
          restore-keys: ${{ matrix.name }}-${{ hashFiles('scripts/lib/**') }}-
      - run: ${{ matrix.run }}
      - name: Save the cache
        if: github.ref == 'refs/heads/main'
        uses: actions/cache/save@v4
        with:
          path: *cached
          key: ${{ matrix.name }}-${{ hashFiles('scripts/lib/**') }}-${{ github.run_id }}
