name: Release

on:
  push:
    tags: ['v[0-9]*']

# No job that may write runs npm or any of the project's dependencies.
permissions: {}

jobs:
  pack:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci && npm run build
      # The runner comes with Helm. An image's name must be in lower case.
      - run: npm run release:pack -- --tag "$GITHUB_REF_NAME" --registry "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          if-no-files-found: error
          path: |
            dist/release
            apps/controller/dist
            apps/executor/dist

  test:
    needs: pack
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yaml

  images:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: release
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
        env:
          TOKEN: ${{ github.token }}
      # The script that wrote these names into the chart also wrote the list.
      - run: |
          while read -r dockerfile image; do
            docker buildx build --platform linux/amd64,linux/arm64 --file "$dockerfile" --tag "$image" --push \
              --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
              --label "org.opencontainers.image.revision=$GITHUB_SHA" . </dev/null
          done <dist/release/images.txt

  publish:
    needs: images
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: |
          flags=(--verify-tag --title "Belay ${GITHUB_REF_NAME#v}" --notes-file dist/release/notes.md)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/release/assets/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
