from django.db import models
from django.db.models import Q

from annotations.core import doors
from annotations.core.errors import NotFound
from annotations.core.names import split_version
from annotations.models import Dataset, Item, RubricVersion, User

RECORDED = "recorded"


class Judge(models.Model):
    key = models.CharField(max_length=100)
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, help_text="Set for a recorded judge only.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=Q(dataset=None), name="one_judge_per_key"),
            models.UniqueConstraint(fields=["dataset", "key"], name="one_recorded_judge_per_key"),
        ]

    def __str__(self) -> str:
        return self.key


class JudgeVersions(models.Manager["JudgeVersion"]):
    def whole(self) -> models.QuerySet["JudgeVersion"]:
        return self.select_related("judge", "rubric_version__rubric", "author")

    def named(self, reference: str, dataset: Dataset | None = None) -> "JudgeVersion":
        """`NAME@2`, or the newest for a bare name. A dataset's own recorded judges are looked at first."""
        key, number = split_version(reference)
        named = self.whole().filter(judge__key=key, **({} if number is None else {"number": number})).order_by("number")
        for owner in [dataset, None] if dataset else [None]:
            if version := named.filter(judge__dataset=owner).last():
                return version
        how = doors.wording(page="under Judges", api="by POST /api/v1/judges", command="with `calibrant judge add`")
        raise NotFound(f"There is no judge {reference[:120]!r}. Add it {how}.")


class JudgeVersion(models.Model):
    """An immutable record of all that affects a score."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="judge_versions")
    provider = models.CharField(max_length=40)
    model = models.CharField(max_length=200, blank=True)
    settings = models.JSONField(default=dict, help_text="The rest of its file, with every default written out.")
    example_gold = models.JSONField(default=list, help_text="For each example, its item and its gold at the time.")
    studied_items = models.ManyToManyField(
        Item, related_name="+", help_text="Examples, and items read to draft it. Their pictures leave its figures."
    )
    tuned_items = models.ManyToManyField(
        Item, related_name="+", help_text="The studied items that only its guidance bears, and not its rubric."
    )
    fitted_on = models.ForeignKey(
        Dataset, models.SET_NULL, null=True, related_name="+", help_text="Whose development labels it was fitted to."
    )
    note = models.TextField(blank=True)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = JudgeVersions()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "number"], name="one_judge_version")]

    def __str__(self) -> str:
        return f"{self.judge.key}@{self.number}"

    @property
    def is_recorded(self) -> bool:
        return self.provider == RECORDED

    @property
    def can_score(self) -> bool:
        """Whether it can judge a new item. A recorded judge cannot, nor can a version that is fitted to one."""
        return not self.is_recorded and self.judge.dataset_id is None
