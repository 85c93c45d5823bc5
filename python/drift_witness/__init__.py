"""Check that what you read is still true, just before you act on it.

    import drift_witness as dw

    reads = dw.ReadSet("/srv/app")
    plan = reads.read("plan.toml")
    reads.write("plan.toml", plan + b"\\n")  # raises dw.Refused if it has changed
    reads.verify().require_fresh()  # raises dw.Drifted or dw.Unknown

Changed bytes are never called fresh, unchanged bytes are never called drifted,
and where neither can be shown the answer is unknown, which stops the step too.
"""

from . import _native
from ._errors import (
    Drifted,
    Error,
    Held,
    Indeterminate,
    InternalError,
    Invalid,
    NotFresh,
    Refused,
    SourceError,
    StoreError,
    TooLarge,
    Unenforced,
    Unknown,
    Unsupported,
)
from ._native import (
    S3,
    Claim,
    Claims,
    Effect,
    Git,
    Graph,
    History,
    Http,
    Manifest,
    Plan,
    Project,
    Reader,
    ReadSet,
    Report,
    Verdict,
    Witness,
    Written,
    adopt,
    create,
    fetch,
    glob,
    listdir,
    read,
    read_text,
    track,
    update,
)
from ._records import (
    ClaimStatus,
    EffectReport,
    Fact,
    Holder,
    Hunk,
    Preconditions,
    Probe,
    ScopeInfo,
    Work,
)
from ._source import ABSENT, Absent, Observation, Source

__version__: str = _native.VERSION

__all__ = [
    "ABSENT",
    "S3",
    "Absent",
    "Claim",
    "ClaimStatus",
    "Claims",
    "Drifted",
    "Effect",
    "EffectReport",
    "Error",
    "Fact",
    "Git",
    "Graph",
    "Held",
    "History",
    "Holder",
    "Http",
    "Hunk",
    "Indeterminate",
    "InternalError",
    "Invalid",
    "Manifest",
    "NotFresh",
    "Observation",
    "Plan",
    "Preconditions",
    "Probe",
    "Project",
    "ReadSet",
    "Reader",
    "Refused",
    "Report",
    "ScopeInfo",
    "Source",
    "SourceError",
    "StoreError",
    "TooLarge",
    "Unenforced",
    "Unknown",
    "Unsupported",
    "Verdict",
    "Witness",
    "Work",
    "Written",
    "adopt",
    "create",
    "fetch",
    "glob",
    "listdir",
    "read",
    "read_text",
    "track",
    "update",
]
