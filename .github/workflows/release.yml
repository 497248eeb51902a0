name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, static: true }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, static: true }
          - { os: macos-latest, target: aarch64-apple-darwin, static: false }
          - { os: macos-latest, target: x86_64-apple-darwin, static: false }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal --target "$TARGET" && rustup default 1.95.0
      - run: cargo test --locked
      - run: cargo build --locked --release --target "$TARGET"
        env:
          RUSTFLAGS: ${{ matrix.static && '-C target-feature=+crt-static -C relocation-model=static' || '' }}
      - name: Pack the binary with its man page and completions
        run: |
          name="fable-$GITHUB_REF_NAME-$TARGET"
          mkdir "$name"
          cp "target/$TARGET/release/fable" README.md LICENSE "$name"
          target/debug/fable man > "$name/fable.1"
          for shell in bash zsh fish; do target/debug/fable completions "$shell" > "$name/fable.$shell"; done
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum ./*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
