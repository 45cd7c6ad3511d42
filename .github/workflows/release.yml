name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -qqy valgrind
      - name: Check that the crate names this repository, where cargo binstall will look
        run: grep -Fx "repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
      - run: packaging/build
      - name: Check the binaries, and that the tag is their version
        run: |
          mkdir unpacked
          tar -xzf dist/*.tar.gz -C unpacked --strip-components 1
          .ci/check-binary --release unpacked
          test "$(unpacked/sdc --version)" = "sdc ${GITHUB_REF_NAME#v}"
      - name: Run the npm packages and the wheel
        run: |
          cd "$(mktemp -d)"
          npm install --offline "$GITHUB_WORKSPACE"/dist/*-{contract,x64,arm64}-"${GITHUB_REF_NAME#v}".tgz
          node_modules/.bin/sdc demo
          python3 -m venv env
          env/bin/pip install --no-index "$GITHUB_WORKSPACE"/dist/*.whl
          env/bin/sdc-cli demo
        shell: bash -e -O nullglob {0}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist
          if-no-files-found: error

  github:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Make the release, with this version's part of the changelog
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk -v version="${GITHUB_REF_NAME#v}" '/^## / { inside = ($2 == version); next } inside' CHANGELOG.md > notes.md
          test -s notes.md
          cat built/*/*.sha256 > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md built/*/*.tar.gz* SHA256SUMS

  npm:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Publish the binaries, and then the two packages that depend on them
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          version=${GITHUB_REF_NAME#v}
          for tarball in ./built/*/*-{x64,arm64}-"$version".tgz ./built/ubuntu-24.04/*-{contract,plugin}-"$version".tgz; do
            name=$(basename "$tarball" "-$version.tgz")
            # A run that failed halfway has published some already.
            if [ -z "$(npm view "$name@$version" version 2>/dev/null)" ]; then
              npm publish --provenance --access public "$tarball"
            fi
          done

  pypi:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      - run: mkdir dist && cp built/*/*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true

  crate:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: cargo publish --locked
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
