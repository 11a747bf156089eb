name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency: release

defaults:
  run:
    shell: bash

jobs:
  draft:
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  build:
    needs: draft
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write # to attach the binary
      packages: write # to push the image
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build the image
        run: docker build --tag built --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - name: Publish the image and its binary
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME-$(uname -m)
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker tag built "$image"
          docker push "$image"

          archive=tfsleuth-$(uname -m)-linux.tar.gz
          docker cp "$(docker create built):/usr/local/bin/tfsleuth" .
          tar -czf "$archive" tfsleuth LICENSE
          sha256sum "$archive" >"$archive.sha256"
          gh release upload "$GITHUB_REF_NAME" "$archive" "$archive.sha256" --clobber

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to publish the release and move the major tag
      packages: write # to tag the image
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - name: Tag the image with each ref that a workflow may pin
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create \
            --tag "$image:$GITHUB_REF_NAME" --tag "$image:${GITHUB_REF_NAME%%.*}" --tag "$image:$GITHUB_SHA" \
            "$image:$GITHUB_REF_NAME"-{x86_64,aarch64}
      # A package's first version is private. Make it public in its settings, then run this job again.
      - name: Prove that anyone can pull the image
        run: |
          docker logout ghcr.io
          docker run --rm --pull always "ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME" --version || {
            echo "::error::The image is not public. Change the package's visibility, then run this job again."
            exit 1
          }
      - run: gh release edit "$GITHUB_REF_NAME" --draft=false
      - name: Move the major tag
        run: |
          major=${GITHUB_REF_NAME%%.*}
          gh api --method PATCH "repos/$GH_REPO/git/refs/tags/$major" -f sha="$GITHUB_SHA" -F force=true ||
            gh api "repos/$GH_REPO/git/refs" -f ref="refs/tags/$major" -f sha="$GITHUB_SHA"
