from typing import ClassVar, NamedTuple

from django.db import models
from django.db.models import Q

from annotations.models.datasets import Dataset, Split
from annotations.models.field_kinds import Kind, Use, declare
from annotations.models.people import User
from annotations.models.rubrics import RubricVersion


class Import(models.Model):
    """One import. Its items stay hidden until `published_at` is set, so it can write them in short transactions."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="imports")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    published_at = models.DateTimeField(null=True, help_text="From here on it is finished after a crash, not undone.")
    finished_at = models.DateTimeField(null=True)
    name = models.CharField(max_length=255, blank=True, help_text="Of the file.")
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, null=True, related_name="+")
    made_dataset = models.BooleanField(default=False)
    summary = models.JSONField(default=dict)
    traced = models.BooleanField(default=True, db_default=True, help_text="Whether each row that it added names it.")
    taken_back_at = models.DateTimeField(null=True, help_text="Until it is finished again, its rows are being removed.")
    taken_back_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    removed = models.JSONField(default=dict, db_default={}, help_text="Counts of what taking it back removed.")


class ImportPart(models.Model):
    """Checked rows that a published import has still to write, few enough for one short transaction.

    For one that is being taken back, the images, annotators and judges that are to go if nothing else uses them.
    """

    batch = models.ForeignKey(Import, models.CASCADE, related_name="parts")
    kind = models.CharField(max_length=12)
    rows = models.JSONField()


def hiding() -> models.QuerySet[Import]:
    """The imports whose items are not to be seen: not yet, or no longer."""
    return Import.objects.filter(Q(published_at=None) | Q(taken_back_at__isnull=False))


class PublishedItems(models.Manager["Item"]):
    def get_queryset(self) -> models.QuerySet["Item"]:
        return super().get_queryset().exclude(batch__in=hiding())


def _added_text() -> "models.TextField[str, str]":
    return models.TextField(blank=True, default="", db_default="")


def _added_list() -> models.JSONField:
    return models.JSONField(default=list, db_default=[])


class Side(NamedTuple):
    """One of a pair's two outputs."""

    text: str
    images: list[str]


class Item(models.Model):
    """An output to be judged, with what it was made from. An unsaved one carries a production request."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="items", db_index=False)
    split = models.ForeignKey(Split, models.CASCADE, related_name="items")
    batch = models.ForeignKey(Import, models.CASCADE, null=True, related_name="+")
    key = models.CharField(max_length=255, help_text="The `id` of files and the API.")
    picture = models.CharField(max_length=32, help_text="Hash of its group: the name, or else its input.")
    content_hash = models.CharField(max_length=32, help_text="Hash of all that a supplement cannot change.")
    position = models.IntegerField(help_text="A shuffled place in the queue, so that any part is a random sample.")
    pilot = models.BooleanField(default=False)
    hand_picked = models.BooleanField(default=False, help_text="Put in development on purpose, not by its hash.")
    studied_at = models.DateTimeField(null=True, help_text="When an engineer saw it, if it could still be sealed then.")

    # What it holds, in the order of an export's columns, so a new field goes last. `item_fields` derives the rest.
    images = declare(models.JSONField(default=list, help_text="Stored image names, in order."), Kind.IMAGES, Use.INPUT)
    instruction = declare(models.TextField(blank=True), Kind.TEXT, Use.INPUT, "prompt")
    output = declare(models.TextField(blank=True), Kind.TEXT, Use.OUTPUT, "actual_output", "model_output")
    context = declare(models.TextField(blank=True), Kind.TEXT, Use.INPUT)
    reference = declare(models.TextField(blank=True), Kind.TEXT, Use.REFERENCE, "expected_output")
    source_text = declare(models.TextField(blank=True), Kind.TEXT, Use.SOURCE)
    source_text_origin = declare(
        models.CharField(max_length=100, blank=True, help_text="What read it, unless a file gave it."),
        Kind.TEXT,
        Use.NOTE,
    )
    environment_state = declare(models.TextField(blank=True), Kind.TEXT, Use.BACKGROUND)
    metadata = declare(models.JSONField(default=dict), Kind.OBJECT, Use.NOTE)
    group = declare(_added_text(), Kind.TEXT, Use.NOTE)
    messages = declare(_added_list(), Kind.TURNS, Use.INPUT, "conversations", "conversation")
    output_images = declare(_added_list(), Kind.IMAGES, Use.OUTPUT)
    output_a = declare(_added_text(), Kind.TEXT, Use.SIDE, "response_a", "answer_a")
    output_b = declare(_added_text(), Kind.TEXT, Use.SIDE, "response_b", "answer_b")
    output_images_a = declare(_added_list(), Kind.IMAGES, Use.SIDE)
    output_images_b = declare(_added_list(), Kind.IMAGES, Use.SIDE)

    objects: ClassVar[PublishedItems] = PublishedItems()
    including_hidden: ClassVar[models.Manager["Item"]] = models.Manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="one_item_per_id")]
        indexes = [
            models.Index(fields=["dataset", "picture"], name="items_by_picture"),
            models.Index(fields=["dataset"], condition=Q(pilot=True), name="pilot_items"),
        ]

    @property
    def all_images(self) -> list[str]:
        """The input's and then the outputs'. An image's address holds its place here, counted from 1."""
        return [*self.images, *self.output_images, *self.output_images_a, *self.output_images_b]

    @property
    def sides(self) -> dict[str, Side]:
        """Empty unless the item is a pair."""
        sides = {"a": Side(self.output_a, self.output_images_a), "b": Side(self.output_b, self.output_images_b)}
        return sides if any(map(any, sides.values())) else {}


class Supplement(models.Model):
    """The record that an item gained a reference or source text after its import."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="supplements")
    batch = models.ForeignKey(Import, models.CASCADE, null=True, related_name="+")
    field = models.CharField(max_length=20)
    origin = models.CharField(max_length=100, blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "field"], name="supplemented_once")]


class Trace(models.Model):
    """What stays of an item that was taken back once its split was fixed, so that it returns to that split."""

    split = models.ForeignKey(Split, models.CASCADE, db_index=False, related_name="+")
    key = models.CharField(max_length=255)
    picture = models.CharField(max_length=32)
    output_hash = models.CharField(max_length=32, help_text="The content hash, where the output is short.")
    seen = models.JSONField(default=list, help_text="Its exposures: the person and both times.")

    class Meta:
        indexes = [
            models.Index(fields=["split", name], name=f"traces_by_{name}") for name in ("key", "picture", "output_hash")
        ]
