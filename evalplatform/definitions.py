"""The Dagster code location. Wiring only."""

import dagster as dg

from evalplatform.assets.launch import wiring
from evalplatform.assets.oracles import oracle_definitions
from evalplatform.assets.sensor import study_sensor
from evalplatform.assets.studies import kind_definitions
from evalplatform.pipeline.kinds import all_kinds
from evalplatform.resources.run import ComputeResource
from evalplatform.workspace import Workspace

__all__ = ["defs"]


def _definitions() -> dg.Definitions:
    kinds = [kind_definitions(kind) for kind in all_kinds()]
    studies = dg.Definitions.merge(dg.Definitions(), *kinds)
    return dg.Definitions.merge(
        studies,
        dg.Definitions(sensors=[study_sensor(studies)]),
        oracle_definitions(),
        wiring(Workspace.from_environment(), ComputeResource.from_environment()),
    )


defs = _definitions()
