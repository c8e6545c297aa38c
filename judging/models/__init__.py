from judging.models import checks  # noqa: F401 (registers their models)
from judging.models.calls import Call
from judging.models.judges import RECORDED, Judge, JudgeVersion
from judging.models.runs import Job, Run
from judging.models.verdicts import MAIN_TRIAL, Verdict

__all__ = ["MAIN_TRIAL", "RECORDED", "Call", "Job", "Judge", "JudgeVersion", "Run", "Verdict"]
