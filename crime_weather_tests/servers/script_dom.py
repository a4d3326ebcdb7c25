"""Microsoft's own T-SQL parser, run through PowerShell."""

import json
import os
import shutil
import subprocess

LIBRARY = os.environ.get("CW_TEST_SCRIPTDOM")
_SCRIPT = """
Add-Type -Path $env:SCRIPTDOM
$parser = [Microsoft.SqlServer.TransactSql.ScriptDom.TSql150Parser]::new($true)
foreach ($batch in [Console]::In.ReadToEnd() | ConvertFrom-Json) {
    $errors = $null
    $null = $parser.Parse([IO.StringReader]::new($batch), [ref]$errors)
    if ($errors.Count) { "$($errors[0].Message) in: $batch" -replace '\\s+', ' ' }
}
"""


def is_installed():
    return bool(LIBRARY and shutil.which("pwsh"))


def syntax_errors(batches):
    private = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    return subprocess.run(
        ["pwsh", "-NoProfile", "-Command", f"$ErrorActionPreference = 'Stop'; {_SCRIPT}"],
        input=json.dumps(list(batches)),
        env=os.environ | private | {"SCRIPTDOM": LIBRARY},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.splitlines()
