from judging.models import checks  # noqa: F401 (registers their models)
from judging.models.calls import Call
from judging.models.checkups import Checkup
from judging.models.judges import RECORDED, Judge, JudgeVersion
from judging.models.runs import Batch, Job, Pace, Place, Run
from judging.models.verdicts import FAILED, MAIN_TRIAL, MEASURED_LEVEL, NO_ANSWER, RAW_ONLY, Trying, Verdict

__all__ = [
    "FAILED",
    "MAIN_TRIAL",
    "MEASURED_LEVEL",
    "NO_ANSWER",
    "RAW_ONLY",
    "RECORDED",
    "Batch",
    "Call",
    "Checkup",
    "Job",
    "Judge",
    "JudgeVersion",
    "Pace",
    "Place",
    "Run",
    "Trying",
    "Verdict",
]
