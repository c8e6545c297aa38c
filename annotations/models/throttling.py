from django.db import models
from django.utils import timezone


class SignInTry(models.Model):
    """A recent try at a password that has not been followed by the right one."""

    name = models.CharField(max_length=64, help_text="A hash, since people type passwords into the name field.")
    address = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["name"], name="tries_by_name")]
