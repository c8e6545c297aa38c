"""Accounts."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from annotations import access, audit
from annotations.errors import BadInput, NotFound
from annotations.locking import writing
from annotations.models import Actor, Role, User

MAX_NAME_LENGTH = 150


def get_account(name: str) -> User:
    user = User.objects.filter(username__iexact=name, imported=False, is_active=True).first()
    if user is None:
        raise NotFound(f"There is no account {name[:MAX_NAME_LENGTH]!r}. Add one with `calibrant user add`.")
    return user


def named(name: str) -> User:
    """An account, active or not, or a name from a labels file."""
    user = User.objects.filter(username__iexact=name.strip()).first()
    if user is None:
        raise BadInput(f"Nobody is called {name[:MAX_NAME_LENGTH]!r}.")
    return user


def check_username(name: str) -> str:
    name = User.normalize_username(name.strip())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise BadInput(f"A person's name is 1 to {MAX_NAME_LENGTH} characters on one line.")
    return name


def set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise BadInput(" ".join(error.messages)) from error
    user.set_password(password)


def add_user(actor: Actor, *, name: str, role: str, password: str | None = None) -> User:
    access.require(actor, Role.LEAD)
    user = User(username=check_username(name), role=role)
    if password is None:
        user.set_unusable_password()
    else:
        set_password(user, password)
    with writing("people"):
        if User.objects.filter(username__iexact=user.username).exists():
            raise BadInput(f"The name {user.username!r} is taken.")
        user.save()
        audit.record(actor, "person.added", person=user.username, role=role)
    return user


def annotator_named(name: str) -> User:
    """Whose labels a name in a file stands for. An unknown name becomes a person who cannot sign in."""
    name = check_username(name)
    with writing("people"):
        user = User.objects.filter(username__iexact=name).first()
        if user is None:
            user = User(username=name, imported=True, is_active=False)
            user.set_unusable_password()
            user.save()
    return user.linked_to or user
