name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { system: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { system: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { system: macos-15, target: aarch64-apple-darwin }
          - { system: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.system }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: python -m pip install "$(grep ^maturin .ci/requirements.txt)"

      # Zig links against glibc 2.28, which the older clusters have.
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          python -m pip install cargo-zigbuild==0.24.0 ziglang==0.15.2
          maturin build --locked --release --strip --zig --compatibility manylinux_2_28 --out dist
          cargo zigbuild --locked --release --bin statemill --target "$TARGET.2.28"
      - name: Build for other systems
        if: runner.os != 'Linux'
        run: |
          maturin build --locked --release --strip --out dist
          cargo build --locked --release --bin statemill --target "$TARGET"

      - name: Try the wheel and the program
        run: |
          python -m pip install dist/*.whl
          python -m statemill tour
          "target/$TARGET/release/statemill" tour
      - name: Pack the program
        run: |
          name=statemill-$GITHUB_REF_NAME-$TARGET
          program=statemill
          [ "$RUNNER_OS" != Windows ] || program=statemill.exe
          mkdir "$name"
          cp -R "target/$TARGET/release/$program" README.md LICENSE-* docs examples "$name"
          tar -czf "dist/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
