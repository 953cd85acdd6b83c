# Runs every check, and builds, installs and tries every installer.
# A tag makes a draft release of them; a run by hand only keeps them.
# Each signing step is skipped while its secrets are unset: docs/packaging.md lists them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/check.yml
    with:
      long: true

  build:
    name: ${{ matrix.system }}, ${{ matrix.edition }}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    permissions:
      contents: read
      id-token: write # to sign in to Azure
    strategy:
      fail-fast: false
      matrix:
        system: [linux, windows, windows-arm, macos]
        edition: [standard, offline]
        include:
          - { system: linux, runner: ubuntu-24.04, container: "ubuntu:22.04", python: .venv/bin/python } # the oldest that Qt takes
          - { system: windows, runner: windows-2025, python: .venv/Scripts/python }
          - { system: windows-arm, runner: windows-11-arm, python: .venv/Scripts/python }
          - { system: macos, runner: macos-15, python: .venv/bin/python }
          - { edition: standard, model: smolvlm-256m, hub_offline: "0" }
          - { edition: offline, model: smolvlm-500m, hub_offline: "1" }
    env:
      DESKTOP_VLM_HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
      DEBEMAIL: ${{ vars.MAINTAINER_EMAIL }}
      PYTHON: ${{ matrix.python }}
      MODEL: ${{ matrix.model }}
      SIGNS_WINDOWS: ${{ startsWith(matrix.system, 'windows') && vars.SIGN_SERVICE != '' }}
      SIGN_SERVICE: ${{ vars.SIGN_SERVICE }}
      SIGN_KEYSTORE: ${{ vars.SIGN_KEYSTORE }}
      SIGN_ALIAS: ${{ vars.SIGN_ALIAS }}
      SIGN_TIMESTAMPS: ${{ vars.SIGN_SERVICE == 'TRUSTEDSIGNING' && 'http://timestamp.acs.microsoft.com' || 'http://timestamp.digicert.com' }}
      SIGNS_MACOS: ${{ secrets.MACOS_CERTIFICATE != '' }}
    steps:
      - name: Install the tools for Linux
        if: matrix.system == 'linux'
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          apt-get update
          apt-get install --yes binutils ca-certificates git lintian xauth xvfb xz-utils
          echo "AGENT_TOOLSDIRECTORY=/opt/tools" >> "$GITHUB_ENV" # the runner's own Pythons need a newer C library
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Check the tag against the version
        if: github.ref_type == 'tag'
        run: grep -F "VERSION = \"${GITHUB_REF_NAME#v}\"" desktop_vlm/version.py

      - name: Install the tools for Windows
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress

      - name: Prepare to sign for Windows
        if: env.SIGNS_WINDOWS == 'true'
        run: |
          choco install jsign --yes --no-progress
          echo "DESKTOP_VLM_SIGN=$GITHUB_WORKSPACE\packaging\windows\sign.cmd" >> "$GITHUB_ENV"
      - name: Sign in to Azure
        if: env.SIGNS_WINDOWS == 'true' && env.SIGN_SERVICE == 'TRUSTEDSIGNING'
        uses: azure/login@v3
        with:
          client-id: ${{ secrets.AZURE_CLIENT_ID }}
          tenant-id: ${{ secrets.AZURE_TENANT_ID }}
          allow-no-subscriptions: true
      - name: Take the key for macOS
        if: matrix.system == 'macos' && env.SIGNS_MACOS == 'true'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          keychain="$RUNNER_TEMP/signing.keychain-db"
          echo "$CERTIFICATE" | base64 --decode > "$RUNNER_TEMP/key.p12"
          security create-keychain -p "$PASSWORD" "$keychain"
          security set-keychain-settings "$keychain"
          security unlock-keychain -p "$PASSWORD" "$keychain"
          security import "$RUNNER_TEMP/key.p12" -P "$PASSWORD" -k "$keychain" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$PASSWORD" "$keychain"
          security list-keychains -d user -s "$keychain"
          rm "$RUNNER_TEMP/key.p12"
          echo "DESKTOP_VLM_SIGN=Developer ID Application" >> "$GITHUB_ENV"

      - name: Build
        env:
          SIGN_PASSWORD: ${{ env.SIGNS_WINDOWS == 'true' && secrets.SIGN_PASSWORD || '' }}
        run: |
          if [ "$SIGNS_WINDOWS" = true ] && [ "$SIGN_SERVICE" = TRUSTEDSIGNING ]; then
            SIGN_PASSWORD=$(az account get-access-token --resource https://codesigning.azure.net --query accessToken --output tsv | tr -d '\r')
            echo "::add-mask::$SIGN_PASSWORD"
            export SIGN_PASSWORD
          fi
          python packaging/build.py --edition ${{ matrix.edition }}

      - name: Notarise
        if: matrix.system == 'macos' && env.SIGNS_MACOS == 'true'
        env:
          ACCOUNT: ${{ secrets.APPLE_ID }}
          PASSWORD: ${{ secrets.APPLE_APP_PASSWORD }}
          TEAM: ${{ secrets.APPLE_TEAM_ID }}
        run: |
          xcrun notarytool submit dist/*.dmg --apple-id "$ACCOUNT" --password "$PASSWORD" --team-id "$TEAM" --wait
          xcrun stapler staple dist/*.dmg

      - name: Install and try on Linux
        if: matrix.system == 'linux'
        env:
          HF_HUB_OFFLINE: ${{ matrix.hub_offline }}
        run: |
          lintian --allow-root --fail-on error dist/*.deb
          apt-get install --yes ./dist/*.deb
          xvfb-run "$PYTHON" packaging/smoke.py /usr/bin/desktop-vlm --model "$MODEL"
          tar --extract --file dist/*-portable.tar.xz --directory "$RUNNER_TEMP"
          "$RUNNER_TEMP/desktop-vlm/desktop-vlm" --self-check
      - name: Install and try on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        env:
          HF_HUB_OFFLINE: ${{ matrix.hub_offline }}
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $setup = Start-Process (Get-Item dist\*-setup.exe).FullName /S -Wait -PassThru
          if ($setup.ExitCode) { exit $setup.ExitCode }
          $folder = "$env:LOCALAPPDATA\Programs\Desktop VLM"
          & $env:PYTHON packaging/smoke.py "$folder\desktop-vlm.exe" --window "$folder\Desktop VLM.exe" --model $env:MODEL
          Expand-Archive (Get-Item dist\*-portable.zip).FullName $env:RUNNER_TEMP
          & "$env:RUNNER_TEMP\Desktop VLM\desktop-vlm.exe" --self-check
      - name: Install and try on macOS
        if: matrix.system == 'macos'
        env:
          HF_HUB_OFFLINE: ${{ matrix.hub_offline }}
        run: |
          hdiutil attach dist/*.dmg -nobrowse -mountpoint "$RUNNER_TEMP/image"
          ditto "$RUNNER_TEMP/image/Desktop VLM.app" "/Applications/Desktop VLM.app"
          hdiutil detach "$RUNNER_TEMP/image"
          "$PYTHON" packaging/smoke.py "/Applications/Desktop VLM.app/Contents/MacOS/desktop-vlm" --model "$MODEL"
          lipo "/Applications/Desktop VLM.app/Contents/MacOS/desktop-vlm" -verify_arch arm64 x86_64

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.system }}-${{ matrix.edition }}
          path: dist/
          compression-level: 0
          if-no-files-found: error

  release:
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      SIGNS_CHECKSUMS: ${{ secrets.GPG_PRIVATE_KEY != '' }}
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - name: Write the checksums
        run: sha256sum desktop-vlm-* | tee SHA256SUMS
      - name: Sign the checksums
        if: env.SIGNS_CHECKSUMS == 'true'
        env:
          KEY: ${{ secrets.GPG_PRIVATE_KEY }}
          PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
        run: |
          echo "$KEY" | gpg --batch --import
          echo "$PASSPHRASE" | gpg --batch --pinentry-mode loopback --passphrase-fd 0 --armor --detach-sign SHA256SUMS
      - uses: actions/upload-artifact@v5
        with:
          name: checksums
          path: SHA256SUMS*
      - name: Make a draft release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes desktop-vlm-* SHA256SUMS*
