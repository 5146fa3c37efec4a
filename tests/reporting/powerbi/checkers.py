"""Microsoft's checkers. Each function returns the faults that its checker finds in a written project.

BCDESK_POWERBI_CHECKERS names a folder in which npm installed the report checker and the parser of M, as .ci/parsers
does. The other two run if that folder also has them: @microsoft/powerbi-modeling-mcp, whose preview licence forbids
passing it on, and `fabric`, a folder of github.com/microsoft/json-schemas.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest


def installed(part, reason):
    folder = os.environ.get("BCDESK_POWERBI_CHECKERS")
    if not folder or not Path(folder, part).exists():
        pytest.skip(f"needs {reason}")
    return Path(folder, part)


def node(*arguments, input=None):
    modules = installed("node_modules/@microsoft/powerquery-parser", "Power BI's checkers").parents[1]
    environment = os.environ | {"NODE_PATH": str(modules)}
    done = subprocess.run(
        ["node", *arguments], input=input, env=environment, capture_output=True, encoding="utf-8", check=False
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def report_faults(pbip):
    """Warnings count too, since an unknown visual or one off the page is only a warning."""
    program = installed("node_modules/.bin/powerbi-report-author", "Power BI's checkers")
    return list(node(program, "validate", "--no-schema", pbip)["data"].get("diagnostics") or ())


def query_faults(pbip):
    texts = [path.read_text("utf-8") for path in pbip.parent.rglob("*.tmdl")]
    pattern = r"^expression \w+ = (.*)|^\t\tsource =\n((?:\t{4}.*\n)+)"
    queries = ["".join(found) for text in texts for found in re.findall(pattern, text, re.MULTILINE)]
    assert len(queries) > 3
    return node(Path(__file__).with_name("parse_m.js"), input=json.dumps(queries))


def schema_faults(pbip):
    schemas = installed("fabric", "Power BI's JSON schemas").parent
    paths = [path for path in pbip.parent.rglob("*") if path.is_file() and path.read_bytes().startswith(b'{\n  "$sch')]
    assert len(paths) > 50
    return node(Path(__file__).with_name("check_schemas.js"), schemas, input=json.dumps(list(map(str, paths))))


def model_faults(pbip):
    """The server may send telemetry, so it runs without a network."""
    part = "node_modules/@microsoft/powerbi-modeling-mcp-linux-x64/dist/powerbi-modeling-mcp"
    command = ["unshare", "-n", installed(part, "Power BI's modeling server"), "--start", "--readonly"]
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
    request = {"operation": "ConnectFolder", "folderPath": str(pbip.with_suffix(".SemanticModel"))}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "connection_operations", "arguments": {"request": request}},
        },
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, encoding="utf-8") as server:
        try:
            server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
            server.stdin.flush()
            replies = (json.loads(line) for line in server.stdout if line.startswith("{"))
            result = next(reply for reply in replies if reply.get("id") == 2)["result"]
        finally:
            server.kill()
    return result["content"] if result.get("isError") else []
