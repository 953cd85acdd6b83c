"""The hub's access token, and what to do when it is refused.

It is kept in huggingface_hub's own file. Nothing here returns it or puts it in a message.
"""

import os
import re
from pathlib import Path

from desktop_vlm.errors import AccessRefused, Refusal, UsageError
from desktop_vlm.files import storing, write_whole
from desktop_vlm.language import joined, tr

TOKENS_PAGE = "https://huggingface.co/settings/tokens"
_VARIABLES = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")


def licence_page(hub_id: str) -> str:
    return f"https://huggingface.co/{hub_id}"


def token_file() -> Path:
    from huggingface_hub import constants  # slow to import

    return Path(constants.HF_TOKEN_PATH)


def overriding_variable() -> str | None:
    """The environment variable that is used in place of the saved token, if one is."""
    return next((name for name in _VARIABLES if os.environ.get(name, "").strip()), None)


def prefer_saved_token() -> None:
    """For the rest of this process."""
    for name in _VARIABLES:
        os.environ.pop(name, None)


def save_token(pasted: str) -> None:
    token = pasted.strip().strip("\ufeff\u200b\"'").strip()  # as a web page or an editor may leave it
    if not re.fullmatch(r"[\w.~+/=-]{8,4096}", token, re.ASCII):
        raise UsageError(
            tr(
                "That is not an access token, which is one word starting with hf_. Copy one from {page}.",
                page=TOKENS_PAGE,
            )
        )
    path = token_file()
    with storing(path.parent, tr("set HF_TOKEN instead")):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, token.encode(), private=True)


def forget_token() -> bool:
    """False if none was saved."""
    path = token_file()
    with storing(path.parent, tr("delete the token's file yourself")):
        was_saved = path.exists()
        path.unlink(missing_ok=True)
    return was_saved


def refused(reason: Refusal, hub_id: str) -> AccessRefused:
    from huggingface_hub import constants

    variable = overriding_variable()
    token = tr("the access token in {variable}", variable=variable) if variable else tr("the saved access token")
    page = licence_page(hub_id)
    if variable:
        cure = tr("Make a token of type Read at {page}, and put it in {variable}.", page=TOKENS_PAGE, variable=variable)
    else:
        cure = tr(
            "Make a token of type Read at {page}, and save it with `desktop-vlm models token` or put it in HF_TOKEN.",
            page=TOKENS_PAGE,
        )
    if reason == "no token":
        gated = tr(
            "{hub_id} is gated: its publisher asks you to accept a licence, and there is no access token to show "
            "that you have.",
            hub_id=hub_id,
        )
        withheld = tr("HF_HUB_DISABLE_IMPLICIT_TOKEN keeps yours from being sent.")
        cause = joined(" ", [gated, withheld if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else ""])
        cure = tr("Accept its licence at {page}. {cure}", page=page, cure=cure)
    elif reason == "wrong token":
        cause = tr("The hub does not know {token}. It may be mistyped, expired or revoked.", token=token)
    elif reason == "narrow token":
        cause = tr("The hub knows {token}, but that token may not read gated models, or this one.", token=token)
    else:
        cause = tr(
            "The hub knows {token}, but its account has not accepted the licence of {hub_id}, or is still waiting "
            "for approval.",
            token=token,
            hub_id=hub_id,
        )
        cure = tr("Accept its licence at {page}, signed in to that account, and try again.", page=page)
    return AccessRefused(cause, cure, reason)
