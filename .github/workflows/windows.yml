# Tests on Windows, compiles the AL apps, and builds and checks the release.
# This workflow has never run. It passes actionlint, and its use of BcContainerHelper follows that module's source.
name: Windows

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    runs-on: windows-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Run the suite
        run: python dev.py test

  connector:
    runs-on: windows-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install bcdesk
        run: python -m pip install --constraint requirements.lock .
      - name: Export the connector
        run: bcdesk connector export build/connector
      - name: Download the symbols and Microsoft's compiler
        # Those of the oldest BC that app.json allows, so that nothing newer can slip in.
        run: |
          Install-Module BcContainerHelper -Force
          Import-Module BcContainerHelper -DisableNameChecking
          $major = ([version](Get-Content build/connector/app.json -Raw | ConvertFrom-Json).application).Major
          $url = Get-BCArtifactUrl -type OnPrem -country w1 -version "$major" -select Latest
          if (-not $url) { throw "Microsoft lists no artifact for BC $major." }
          $folder = New-BcCompilerFolder -artifactUrl $url
          $packages = New-Item build/connector/.alpackages -ItemType Directory -Force
          Copy-Item "$folder/symbols/*.app" $packages
          # Later compilers have a folder for each system.
          $compiler = "win32/alc.exe", "alc.exe" |
            ForEach-Object { Join-Path $folder "compiler/extension/bin/$_" } |
            Where-Object { Test-Path $_ } |
            Select-Object -First 1
          if (-not $compiler) { throw "$folder holds no alc.exe." }
          Add-Content $env:GITHUB_ENV "AL_COMPILER=$compiler"
      - name: Compile
        run: bcdesk connector build build/connector --offline --compiler $env:AL_COMPILER
      - uses: actions/upload-artifact@v4
        with:
          name: connector
          path: build/connector/bcdesk_connector.app
          if-no-files-found: error
      - name: Export the service tasks
        run: bcdesk connector export build/service-tasks --service-tasks
      - name: Compile the service tasks
        run: |
          Copy-Item build/connector/.alpackages build/service-tasks -Recurse
          bcdesk connector build build/service-tasks --offline --compiler $env:AL_COMPILER
      - uses: actions/upload-artifact@v4
        with:
          name: service-tasks
          path: build/service-tasks/bcdesk_service_tasks.app
          if-no-files-found: error
      - name: Export the writer
        run: bcdesk connector export build/writer --writer
      - name: Compile the writer
        run: |
          Copy-Item build/connector/.alpackages build/writer -Recurse
          bcdesk connector build build/writer --offline --compiler $env:AL_COMPILER
      - uses: actions/upload-artifact@v4
        with:
          name: writer
          path: build/writer/bcdesk_writer.app
          if-no-files-found: error

  release:
    needs: [tests, connector]
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: connector
          path: build/connector
      - name: Install NSIS
        run: choco install nsis --yes --no-progress
      - name: Build
        run: python packaging/release.py build --app build/connector/bcdesk_connector.app
      - name: Install, use and uninstall what was built
        run: python packaging/release.py check
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            dist/bcdesk-*-installer.exe
            dist/bcdesk-*-portable.zip
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: pictures
          path: build/windows/pictures
