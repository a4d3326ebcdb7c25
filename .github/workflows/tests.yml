name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install Azurite
        if: runner.os == 'Linux'
        run: npm install --global azurite@3.35.0
      - name: Install OpenSSL, for Microsoft's driver
        if: runner.os == 'macOS'
        run: brew install openssl
      - run: python -m pip install --editable ".[dev]"
      - name: Lint
        if: runner.os == 'Linux' && matrix.python == '3.11'
        run: ruff check . && ruff format --check . && mypy
      # A test whose server is not on the runner skips, and says so.
      - run: python -m pytest --numprocesses auto

  sql-server:
    strategy:
      fail-fast: false
      matrix:
        driver: [pymssql, mssqlpython]
        include:
          - driver: mssqlpython
            options: "?TrustServerCertificate=yes"
    runs-on: ubuntu-latest
    timeout-minutes: 30
    services:
      mssql:
        image: mcr.microsoft.com/mssql/server:2022-latest
        env:
          ACCEPT_EULA: "Y"
          # The server lives only as long as the job, and only the runner can reach it.
          MSSQL_SA_PASSWORD: Scratch-server-1
          SQLCMDPASSWORD: Scratch-server-1
        ports:
          - 127.0.0.1:1433:1433
        options: >-
          --health-cmd "/opt/mssql-tools18/bin/sqlcmd -C -b -U sa -Q 'SELECT 1'"
          --health-interval 5s
          --health-retries 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --editable ".[dev]"
      - name: Create a database that reads as Azure SQL does
        env:
          CONTAINER: ${{ job.services.mssql.id }}
        run: >-
          docker exec "$CONTAINER" /opt/mssql-tools18/bin/sqlcmd -C -b -U sa
          -Q "CREATE DATABASE scratch; ALTER DATABASE scratch SET READ_COMMITTED_SNAPSHOT ON"
      - run: python -m pytest -k on_real_sql_server
        env:
          CW_TEST_MSSQL_URL: mssql+${{ matrix.driver }}://sa:Scratch-server-1@127.0.0.1:1433/scratch${{ matrix.options }}
