# A project's own GPU tests, on a runner with no GPU. Copy it to .github/workflows/, and see
# docs/how-to/test-suites.md.
name: GPU tests, emulated
on: [push, pull_request]
permissions:
  contents: read

jobs:
  emulated:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # The variable WAVECHECK_SOURCE says where pip finds wavecheck: a git+https address or a wheel.
      - run: pip install torch numpy pytest setuptools ninja "$SOURCE"
        env:
          SOURCE: ${{ vars.WAVECHECK_SOURCE }}
      - run: wavecheck exec --out report -- sh -c 'pip install --no-build-isolation . && pytest'
      - if: always()
        run: cat report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: wavecheck
          path: report
