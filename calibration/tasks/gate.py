from annotations.core.background import periodic
from calibration.gate import attempts
from calibration.models import Attempt


@periodic(5)
def conclude_attempts() -> None:
    attempts.conclude_all(Attempt.objects.all())
