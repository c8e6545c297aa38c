"""Files in an S3 bucket. Only the settings name this module, since it needs the extra `s3`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends.s3 import S3Storage

from annotations.core.errors import CalibrantError

PERMISSIONS = "s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket"


class BucketUnavailable(CalibrantError, OSError):
    """An OSError too, so that whoever copes with a failing disk copes with a failing bucket."""

    code, title, status = "storage_unavailable", "The images cannot be reached", 503


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        # Without s3:ListBucket, S3 answers 403 for a file that is merely not there yet.
        remedy = f"Check the AWS keys, and allow them {PERMISSIONS}." if status == 403 else _where(status)
        raise BucketUnavailable(f"The S3 bucket answered {status} to {error.operation_name}. {remedy}") from error
    except (BotoCoreError, Boto3Error) as error:
        raise BucketUnavailable(
            f"The S3 bucket could not be asked ({type(error).__name__}). Check the AWS keys and AWS_ENDPOINT_URL_S3."
        ) from error


def _where(status: int) -> str:
    return "Try again." if status >= 500 else "Check CALIBRANT_S3_BUCKET, AWS_DEFAULT_REGION and AWS_ENDPOINT_URL_S3."


class BucketStorage(S3Storage):
    exists = _explained()(S3Storage.exists)
    size = _explained()(S3Storage.size)
    listdir = _explained()(S3Storage.listdir)
    delete = _explained()(S3Storage.delete)
    _save = _explained()(S3Storage._save)

    @_explained()
    def _open(self, name: str, mode: str = "rb") -> Any:
        opened = super()._open(name, mode)
        opened.file  # noqa: B018 (fetches it, which can fail too)
        return opened
