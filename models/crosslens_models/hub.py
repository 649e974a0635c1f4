"""Pinned files from the Hugging Face hub."""

import errno
import re
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache
from pydantic import BaseModel

from crosslens_errors import ModelError
from crosslens_models.downloads import delete_leftovers, download

_DISK_ERRORS = errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT


class HubModel(BaseModel, frozen=True, extra="forbid"):
    repo: str
    revision: str

    @property
    def tag(self) -> str:
        """A short form of the revision, for the names of caches."""
        return self.revision[:8]

    def pinned(self) -> "HubModel":
        """Return this model at the commit that its revision names now, since a branch may move."""
        return HubModel(repo=self.repo, revision=self.file("config.json").parent.name)

    def file(self, name: str) -> Path:
        """Return a file's path, and download it first if it isn't in the Hugging Face cache."""
        delete_leftovers(self.repo)
        cached = try_to_load_from_cache(self.repo, name, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        try:
            return download(self.repo, self.revision, name)
        except Exception as error:  # The hub client's errors share no base class.
            if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
                raise ModelError(
                    f"Could not save {name} of {self.repo} in {constants.HF_HUB_CACHE}: "
                    f"{error.strerror}. This user must be able to write there, and it needs room. "
                    "HF_HOME chooses another folder."
                ) from error
            raise ModelError(
                f"Could not download {name} of {self.repo} from huggingface.co: {error}. "
                "Check the network, or copy a filled Hugging Face cache to HF_HOME."
            ) from error


def parse_hub_id(text: str) -> HubModel | None:
    """
    >>> parse_hub_id("owner/name@v1"), parse_hub_id("../name")
    (HubModel(repo='owner/name', revision='v1'), None)
    """
    match = re.fullmatch(r"(\w[\w.-]*/[\w.-]+)(?:@(.+))?", text)
    return HubModel(repo=match[1], revision=match[2] or "main") if match else None


SIGLIP = HubModel(
    repo="google/siglip2-base-patch16-224", revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
)
SIGLIP_384 = HubModel(
    repo="google/siglip2-base-patch16-384", revision="f775b65a79762255128c981547af89addcfe0f88"
)
BERT = HubModel(
    repo="google-bert/bert-base-uncased", revision="86b5e0934494bd15c9632b12f734a8a67f723594"
)
DETR = HubModel(repo="facebook/detr-resnet-50", revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")
OWL_VIT = HubModel(
    repo="google/owlvit-base-patch32", revision="cbc355fb364588351c5d51c7f74465e8e7ec6f72"
)
