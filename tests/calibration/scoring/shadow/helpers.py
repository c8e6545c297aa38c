from calibration.models.shadow import Shadow, ShadowScore
from calibration.scoring.shadow import backlog, spells


def start(lead, dataset, judge="mine", **more):
    return spells.start(lead, dataset, spells.NewShadow(judge=str(judge), **more))


def catch_up():
    for pk in Shadow.objects.values_list("pk", flat=True):
        while backlog.work(pk):
            pass


def faults():
    return list(ShadowScore.objects.filter(pending=False).order_by("pk").values_list("fault", flat=True))
