from annotations.core.background import periodic
from calibration import gate
from calibration.models import Attempt


@periodic(5)
def conclude_attempts() -> None:
    gate.conclude_all(Attempt.objects.all())
