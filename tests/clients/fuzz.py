"""Usage: fuzz.py URL TOKEN

Runs schemathesis against a service, from the description that it serves.
"""

import os
import sys
import tempfile
from pathlib import Path

import requests
import schemathesis
import schemathesis.cli

url, token = sys.argv[1:3]
HEADERS = {"Authorization": f"Bearer {token}"}

# The first reply never ends, so it cannot be checked, and the second takes 25 seconds.
LONG_RUNNING_ROUTES = ["/api/events", "/api/host/wanted"]
# These would end the run, so they are checked after it.
FINAL_ROUTES = ["/api/tokens/owner", "/api/restart"]
# No key of these sections names a host, a port, a file or a device.
SAFE_SECTIONS = {"conversation", "replay", "tasks", "tools"}
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
]
# 502 and 503 are the documented answers of a failed turn and of a part that is absent.
CONFIG = '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "3xx", "4xx", "502", "503"]\n'
schemathesis.serializer.alias("application/x-tar", "application/octet-stream")


def send(method, route, **body):
    return requests.request(method, url + route, headers=HEADERS, json=body or None, timeout=60)


sections = {setting["key"].split(".")[0] for setting in send("GET", "/api/settings").json()["settings"]}
# A made-up id would only ever show a route's 404.
real_ids = {
    "/api/tasks/{id}": send("POST", "/api/tasks", goal="Look").json()["id"],
    "/api/recordings/{id}": send("POST", "/api/recordings", seconds=2).json()["id"],
    "/api/screen/reel/{id}": send("GET", "/api/screen/reel").json()["id"],
}


def keep_if_safe(changes):
    return {} if any(section in repr(changes) for section in sections - SAFE_SECTIONS) else changes


@schemathesis.hook
def before_call(context, case, kwargs):
    """Keeps generated input from aiming the service at anything, and from making it wait."""
    if case.path == "/api/doctor" and isinstance(case.body, dict):
        case.body = {name: keep_if_safe(it) if name == "changes" else it for name, it in case.body.items()}
    elif case.path in ["/api/doctor", "/api/settings"]:
        case.body = keep_if_safe(case.body)
    elif case.path == "/api/wait" and isinstance(case.body, dict):
        case.body["timeout"] = 0.01
    for route, real_id in real_ids.items():
        if case.path.startswith(route) and case.method != "DELETE" and case.meta.generation.mode.is_positive:
            case.path_parameters["id"] = real_id


@schemathesis.hook
def after_call(context, case, response):
    """Restores capture, because later routes need frames to give a full response."""
    if case.path in ["/api/pause", "/api/button"]:
        send("POST", "/api/resume")
    elif case.path == "/api/host/context":
        send("POST", case.path, app="", title="")


def fuzz():
    Path("schemathesis.toml").write_text(CONFIG)
    arguments = ["run", f"{url}/openapi.json", f"--header=Authorization: Bearer {token}", "--no-color"]
    arguments += [f"--checks={','.join(CHECKS)}", "--phases=examples,coverage,fuzzing", "--max-examples=10"]
    arguments += ["--generation-deterministic", "--suppress-health-check=all", "--request-timeout=60"]
    arguments += [f"--exclude-path={path}" for path in LONG_RUNNING_ROUTES + FINAL_ROUTES]
    try:
        schemathesis.cli.schemathesis(arguments + sys.argv[3:])
    except SystemExit as exit_error:
        assert not exit_error.code, "schemathesis found something"


def check_the_final_routes():
    description = schemathesis.openapi.from_dict(send("GET", "/openapi.json").json())
    for route in FINAL_ROUTES:
        reply = send("POST", route)
        assert reply.ok, reply.text
        description[route]["POST"].validate_response(reply)
        if "token" in reply.json():
            HEADERS["Authorization"] = f"Bearer {reply.json()['token']}"


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    fuzz()
    check_the_final_routes()
