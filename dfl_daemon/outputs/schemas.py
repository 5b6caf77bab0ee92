"""Writes the JSON Schemas of the payloads: `python -m dfl_daemon.outputs.schemas docs/schemas`."""

import json
import sys
from pathlib import Path

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from dfl_daemon.outputs.diagnostics import CalibrationPayload, HealthPayload, StatusPayload
from dfl_daemon.outputs.payloads import EventPayload, PositionsPayload
from dfl_daemon.outputs.requests import CalibrateRequest, Json, Request, ResponsePayload

PAYLOADS = {
    "positions": PositionsPayload,
    "event": EventPayload,
    "health": HealthPayload,
    "calibration": CalibrationPayload,
    "status": StatusPayload,
    "request": Request,
    "request-calibrate": CalibrateRequest,
    "response": ResponsePayload,
}


def schemas() -> dict[str, Json]:
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return {name: dialect | TypeAdapter(payload).json_schema() for name, payload in PAYLOADS.items()}


if __name__ == "__main__":
    for name, schema in schemas().items():
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(schema, indent=1) + "\n")
