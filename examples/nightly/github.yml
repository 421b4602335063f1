# A nightly run in four shards. Copy it to .github/workflows/, and see docs/reference/shards.md.
name: wavecheck nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The run's seed. Leave it empty for a fresh one.

permissions:
  contents: read

# Each night starts from the findings of the one before.
concurrency: wavecheck-nightly

env:
  WAVECHECK: ./wavecheck # Or `wavecheck`, if the runners have it installed.
  TARGET: hip
  WAIVERS: waivers.toml # Used if the repository has it.
  SECONDS_A_SHARD: 3600
  LEAST_COVERAGE: 98 # Percent of the kernels' blocks, on emulated devices.

defaults:
  run:
    shell: bash

jobs:
  # Every shard must see the same seed and the same kept findings, even one that is run again later.
  plan:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 10
    steps:
      - run: rm -rf night && mkdir night
      - uses: actions/cache/restore@v4
        with:
          path: night/kept
          key: wavecheck-kept-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wavecheck-kept-
      - name: Choose the seed
        env:
          SEED: ${{ inputs.seed }}
        run: echo "${SEED:-$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')}" | tee night/seed
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: night
          overwrite: true

  shard:
    needs: plan
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          clean: false # Keeps the build from night to night.
      - run: rm -rf night
      - uses: actions/download-artifact@v5
        with:
          name: plan
          path: night
      - name: Run
        timeout-minutes: 110 # Under the job's, so that what finished is still uploaded.
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          options=(--target "$TARGET" --tier nightly --time "$SECONDS_A_SHARD" --keep night/kept)
          if [[ -e $WAIVERS ]]; then options+=(--waivers "$WAIVERS"); fi
          mkdir -p night/kept
          exec "$WAVECHECK" run "${options[@]}" --seed "$(<night/seed)" \
            --shard "$SHARD/$SHARDS" --out "night/shard-$SHARD"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: night/shard-${{ matrix.shard }}
          overwrite: true
          retention-days: 7

  # Only the emulator sees which blocks a kernel runs, so this needs no GPU. See docs/reference/coverage.md.
  coverage:
    needs: plan
    runs-on: [self-hosted, linux]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          clean: false
      - run: rm -rf night
      - uses: actions/download-artifact@v5
        with:
          name: plan
          path: night
      - name: Run
        timeout-minutes: 110
        run: |
          options=(--target "$TARGET" --tier nightly --time 1200 --seed "$(<night/seed)")
          if [[ -e $WAIVERS ]]; then options+=(--waivers "$WAIVERS"); fi
          exec "$WAVECHECK" run "${options[@]}" --device emu:gfx942 --device emu:gfx1100 \
            --coverage-at-least "$LEAST_COVERAGE" --out night/coverage
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('night/coverage/summary.md') != '' }}
        run: cat night/coverage/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: coverage
          path: night/coverage
          overwrite: true

  # A shard with findings fails, so this must not wait for success.
  merge:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          clean: false
      - run: rm -rf night
      - uses: actions/download-artifact@v5
        with:
          name: plan
          path: night
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: night/shards
      - name: Merge
        run: |
          mkdir -p night/kept
          mapfile -t shards < <(find night/shards -name journal.jsonl -printf '%h\n')
          "$WAVECHECK" merge "${shards[@]}" --out night/merged --keep night/kept
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('night/merged/summary.md') != '' }}
        run: cat night/merged/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            night/merged
            night/kept
          overwrite: true
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && hashFiles('night/kept/*') != '' }}
        with:
          path: night/kept
          key: wavecheck-kept-${{ github.run_id }}-${{ github.run_attempt }}
