# /// script
# dependencies = ["roc-validator==0.13.0", "rocrate==0.13.0"]
# ///
"""Print what CRS4's RO-Crate validator finds in each crate. Its packages clash with ours.

It would fetch RO-Crate's JSON-LD context, so it is given the copy that ro-crate-py carries.
"""

import io
import json
import sys
from importlib.resources import files

import requests
import urllib3
from rocrate.rocrate import ROCrate
from rocrate_validator import models, services

CONTEXT = (files("rocrate") / "data/ro-crate.jsonld").read_bytes()


def answer(adapter, request, **_):
    is_context = request.url == json.loads(CONTEXT)["@id"]
    raw = urllib3.HTTPResponse(
        io.BytesIO(CONTEXT if is_context else b""),
        {"Content-Type": "application/ld+json"},
        status=200 if is_context else 404,
        preload_content=False,
        request_url=request.url,
    )
    return adapter.build_response(request, raw)


def findings(crate):
    settings = services.ValidationSettings(
        rocrate_uri=crate,
        profile_identifier="ro-crate-1.1",
        requirement_severity=models.Severity.REQUIRED,
        no_cache=True,
    )
    result = services.validate(settings)
    issues = [issue.message for issue in result.get_issues()]
    return {"passed": result.passed(), "issues": issues, "name": ROCrate(crate).name}


requests.adapters.HTTPAdapter.send = answer
print(json.dumps([findings(crate) for crate in sys.argv[1:]]))
