from annotations.core.background import periodic
from annotations.models import Dataset
from calibration.monitoring import alarms, webhook


@periodic(60)
def watch_live_judges() -> None:
    try:
        for dataset in Dataset.objects.filter(archived_at=None, promotions__isnull=False).distinct():
            alarms.check(dataset)
    finally:
        webhook.deliver_due()
