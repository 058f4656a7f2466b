name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The test of an upgrade builds the previous release from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      # As root, for the tests that run pods. The runner comes with conda and Chrome.
      - run: sudo env "PATH=$PATH:$CONDA/bin" CI=true .ci/run

  images:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        platform: [linux/amd64, linux/arm64]
    env:
      DOCKER_DEFAULT_PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: docker/setup-qemu-action@v3
      - run: npm ci && npm run build
      - run: |
          for app in controller executor; do
            docker build --file "apps/$app/Dockerfile" --tag "belay-$app:ci" .
            docker run --rm --read-only "belay-$app:ci" --version
          done
          docker run --rm --read-only --entrypoint helm belay-executor:ci version
          docker run --rm --read-only --entrypoint /opt/belay/busybox belay-executor:ci true
          docker run --rm --read-only --entrypoint git belay-executor:ci --version
