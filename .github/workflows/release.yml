# Publishes a release when a tag such as v0.1.0 is pushed. docs/releasing.md has the settings.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  files:
    runs-on: ubuntu-24.04
    # The archive then runs wherever the image's C library does.
    container: rust:1.95-bookworm
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - name: Check the tag
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: git config --global safe.directory '*'
      - run: release/build "$RUNNER_TEMP/files"
      - run: release/check "$RUNNER_TEMP/files" archive git crates
      - run: cp -R "$RUNNER_TEMP/files" files
      - uses: actions/upload-artifact@v4
        with:
          name: files
          path: files

  publish:
    needs: files
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: files
          path: ${{ runner.temp }}/files
      - name: Build the image, and run a job in it
        run: |
          image=$REGISTRY/seatunnel-operator:${GITHUB_REF_NAME#v}
          docker build --tag "$image" .
          docker run --rm --volume "$PWD/examples:/examples:ro" --entrypoint seatunnel "$image" \
            run --config /examples/hello.conf
      - name: Publish the image and the chart
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          docker push "$REGISTRY/seatunnel-operator:${GITHUB_REF_NAME#v}"
          helm push "$RUNNER_TEMP"/files/*.tgz "oci://$REGISTRY/charts"
      - name: Publish the crates
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: |
          rustup toolchain install --profile minimal 1.95
          cargo +1.95 publish --workspace --locked --no-verify
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "$RUNNER_TEMP"/files/*
